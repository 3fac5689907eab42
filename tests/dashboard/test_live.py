"""The dashboard of one running simulated robot, through Chromium where that is installed."""

import os
import shutil
import signal
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import rclpy
import yaml
from geometry_msgs.msg import PoseStamped
from playwright.sync_api import expect, sync_playwright
from rclpy.executors import SingleThreadedExecutor
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from armada.ipc.roles import ask_servo, running_roles
from armada.robot.config import load_config
from armada.robot.model import ArmModel
from armada.sim.truth import TruthReader
from armada.tasks.cube import on_table
from armada_ros.messages import pose_matrix
from dashboard_client import DashboardClient
from live_stack import TIMEOUT_S, LiveStack, wait_until

CONFIG = load_config()
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
RVIZ_CONFIG = Path(__file__).parents[2] / "launch" / "armada.rviz"
LIFT_RAD = np.array([0, 0, -0.5, 0, 0, 0])
expect.set_options(timeout=TIMEOUT_S * 1e3)


@pytest.fixture(scope="module")
def stack():
    with LiveStack() as stack:
        yield stack.up(dashboard=True)


@pytest.fixture
def node(stack):
    context = rclpy.Context()
    context.init(args=[])
    node = rclpy.create_node("user", namespace="/armada_sim", context=context)
    node.executor = executor = SingleThreadedExecutor(context=context)
    yield node
    executor.shutdown()
    node.destroy_node()
    context.shutdown()


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("needs chromium or google-chrome on PATH")
    # No name resolves, so the page is shown to need no internet.
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def page(browser, stack):
    page, errors = browser.new_page(viewport={"width": 1000, "height": 640}), []
    page.set_default_timeout(TIMEOUT_S * 1e3)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "WebGL: " in line.text and errors.append(line.text))
    page.goto(f"http://{stack.dashboard_address()}")
    expect(page.locator("#banner")).to_be_hidden()
    expect(page.locator("#hardware")).to_have_text("SIMULATION")
    yield page
    page.close()
    assert not errors


def state():
    return ask_servo("sim", "status")["state"]


def press(page, buttons, is_done):
    """A page that has fallen behind on a busy machine is refused, and the user presses again."""

    def has_worked():
        for button in page.locator(buttons).all():
            if not is_done() and button.is_enabled():
                button.click(force=True)
                page.wait_for_timeout(300)
        return is_done()

    wait_until(has_worked)


def enable(page):
    press(page, "#recover, #enable", lambda: state() == "enabled")


def listen(node, topic):
    """A function that gives all the poses so far."""
    messages = []
    node.create_subscription(PoseStamped, topic, messages.append, 1000)

    def heard():
        while True:
            count = len(messages)
            node.executor.spin_once(timeout_sec=0.005)
            if len(messages) == count:
                return list(messages)

    return heard


def start_lifting(node):
    """Returns once the left arm is moving, with a function that gives the true share done."""
    truth, names = TruthReader(CONFIG), CONFIG.arms["left"].joint_names
    start_rad = wait_until(truth.read).position_rad[:6]
    point = JointTrajectoryPoint(positions=(start_rad + LIFT_RAD).tolist())
    point.time_from_start.sec = 10
    routes = node.create_publisher(JointTrajectory, "left/joint_trajectory", 1)
    wait_until(routes.get_subscription_count)
    routes.publish(JointTrajectory(joint_names=names, points=[point]))

    def progress():
        moved_rad = wait_until(truth.read).position_rad[:6] - start_rad
        return moved_rad @ LIFT_RAD / (LIFT_RAD @ LIFT_RAD)

    wait_until(lambda: progress() > 0.15)
    return progress


def grab(page, selector, right_px):
    box = wait_until(page.locator(selector).bounding_box)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + right_px, y)


def test_images_flow_only_while_a_page_looks(stack, node):
    topic = "/armada_sim/cameras/front/image/compressed"
    wait_until(lambda: node.count_publishers(topic))
    assert node.count_subscribers(topic) == 0
    with DashboardClient(stack.dashboard_address()) as client:
        client.look_until(lambda view: view.get("picture/front", {}).get("tags") and view["cube"])
        true_m = wait_until(TruthReader(CONFIG).read).base_from_cube[:3, 3]
        assert client.view["cube"]["pose"][:3] == pytest.approx(true_m, abs=0.01)
        wait_until(lambda: client.look() and node.count_subscribers(topic))
    wait_until(lambda: node.count_subscribers(topic) == 0)


def test_rviz_displays_name_topics_of_the_right_type(node):
    for display in yaml.safe_load(RVIZ_CONFIG.read_text())["Visualization Manager"]["Displays"]:
        if "Topic" in display:
            topic = f"/armada_sim/{display['Topic']['Value']}"
            types = wait_until(lambda t=topic: dict(node.get_topic_names_and_types()).get(t))
            assert types == [f"geometry_msgs/msg/{display['Class'].split('/')[1]}Stamped"]


def test_pressing_stop_stops_the_moving_arm(page, node):
    enable(page)
    progress = start_lifting(node)
    assert state() == "enabled"
    page.click("#stop")
    expect(page.locator("#state")).to_have_text("Stopped")
    stopped_at = progress()
    time.sleep(1.5)
    assert stopped_at < 0.9
    assert progress() == pytest.approx(stopped_at, abs=0.02)
    expect(page.locator("#enable")).to_be_disabled()


def test_a_dragged_goal_is_published_only_by_the_button(page, node):
    expect(page.locator("#send-goal")).to_be_disabled()
    goals = listen(node, "goal")
    expect(page.locator("#send-goal")).to_be_enabled()
    before_mm = float(page.input_value("#goal-y"))

    def has_moved():
        """On a busy machine a drag can miss, and the user drags again."""
        grab(page, "#draft", right_px=-30)
        page.mouse.up()
        return float(page.input_value("#goal-y")) < before_mm - 20

    wait_until(has_moved)
    page.press("#goal-x", "Enter")
    page.wait_for_timeout(300)
    assert not goals()
    x_mm, y_mm = (float(page.input_value(f"#goal-{axis}")) for axis in "xy")
    press(page, "#send-goal", goals)
    assert goals()[0].header.frame_id == "base_link"
    wanted = on_table(CONFIG.table, np.array([x_mm / 1e3, y_mm / 1e3, 0]))
    assert pose_matrix(goals()[0].pose) == pytest.approx(wanted)


def test_a_handle_streams_targets_only_while_it_is_held(page, node):
    enable(page)
    expect(page.locator("#state")).to_have_text("Enabled")
    expect(page.locator("#right-handle")).to_be_hidden()
    targets, model = listen(node, "right/teleop_target"), ArmModel(CONFIG)
    expect(page.locator("#right-handle")).to_be_visible()
    expect(page.locator("#left-handle")).to_be_hidden()
    assert not targets()
    model.locate(wait_until(TruthReader(CONFIG).read).position_rad)

    def drag():
        """The handle lets go by itself when a busy machine makes the page late."""
        page.mouse.up()
        wait_until(has_gone_quiet)  # Or a late target of the last try would count as the first.
        count = len(targets())
        grab(page, "#right-handle circle.axis1", right_px=30)
        time.sleep(0.5)
        poses = [pose_matrix(target.pose) for target in targets()[count:]]
        return len(poses) > 5 and (poses[-1] != poses[0]).any() and poses

    def has_gone_quiet():
        count = len(targets())
        time.sleep(0.5)
        return len(targets()) == count

    for end in (page.mouse.up, page.close):
        first, *_, last = wait_until(drag)
        end()
        assert first[:3, 3] == pytest.approx(model.base_from_tool[1, :3, 3], abs=0.01)
        assert last[1, 3] > first[1, 3] + 0.02
        assert np.count_nonzero((last - first).round(9)) == 1
        wait_until(has_gone_quiet, timeout_s=10)


def test_another_page_can_neither_connect_nor_frame_it(browser, stack, tmp_path):
    address, page = stack.dashboard_address(), browser.new_page()
    (tmp_path / "index.html").write_text(f'<iframe src="http://{address}/"></iframe>')
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        other.shutdown()
    assert page.frames[1].locator("#stop").count() == 0
    opens = """(url) => new Promise((answer) => Object.assign(new WebSocket(url), {
        onopen: () => answer(true), onerror: () => answer(false)}))"""
    assert not page.evaluate(opens, f"ws://{address}/requests")
    page.goto(f"http://{address}/style.css")
    assert page.evaluate(opens, f"ws://{address}/requests")
    page.close()


def test_the_page_says_when_it_has_lost_the_robot_which_outlives_the_dashboard(page, stack):
    roles, address = running_roles("sim"), stack.dashboard_address()
    os.kill(roles["dashboard"], signal.SIGSTOP)
    expect(page.locator("#banner")).to_contain_text("cannot stop the robot")
    expect(page.locator("#state")).to_have_text("No connection")
    os.kill(roles["dashboard"], signal.SIGCONT)
    expect(page.locator("#banner")).to_be_hidden()
    os.kill(roles["dashboard"], signal.SIGKILL)
    expect(page.locator("#banner")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#notice")).to_contain_text("may not have reached")
    wait_until(lambda: stack.dashboard_address() != address)
    assert running_roles("sim")["arm"] == roles["arm"]


def test_stop_works_while_the_stack_parks_to_end(stack, node):
    ask_servo("sim", "recover")
    ask_servo("sim", "enable")
    with DashboardClient(stack.dashboard_address()) as client:
        client.look_until(lambda view: view["reports"].get("arm", {}).get("message") == "enabled")
        start_lifting(node)
        client.look()
        # As under `ros2 launch`, which signals every node at once.
        os.kill(running_roles("sim")["dashboard"], signal.SIGINT)
        stack.process.send_signal(signal.SIGINT)
        client.look_until(lambda view: view["servo"] and view["servo"]["state"] == "parking")
        assert client.ask(op="stop") == {"done": "stop"}
    assert stack.process.wait(TIMEOUT_S) == 0
    assert "Traceback" not in stack.log.read_text()
