"""Does for a policy runner, in lockstep, what the tracker and policy nodes do."""

from armada.evaluation.stack import LockstepStack
from armada.perception.sighting import CubeSighting
from armada.perception.tracker import CubeTracker
from armada.policy.runner import Phase, PolicyRunner
from armada.sim.cameras import LockstepCameras


class Driver:
    """`rules` has the gate's, for each tick in which the policy was acting."""

    def __init__(self, stack: LockstepStack, runner: PolicyRunner) -> None:
        self._stack, self._runner = stack, runner
        self._vision: tuple[LockstepCameras, CubeTracker] | None = None
        self._cube: CubeSighting | None = None
        self._next_step_s = stack.clock.now_s()
        self.rules: list[int] = []

    @property
    def gated_share(self) -> float:
        """Of those ticks, the ones in which the gate changed something."""
        return sum(map(bool, self.rules)) / max(len(self.rules), 1)

    def start_cameras(self, seed: int) -> None:
        cameras = LockstepCameras(self._stack.config, self._stack.hardware, seed)
        self._vision = cameras, CubeTracker(self._stack.config, cameras.cameras)

    def stop_cameras(self) -> None:
        self._vision = None

    def tick(self) -> None:
        stack, runner = self._stack, self._runner
        # The tick comes between observing and acting, as the topics' delay does.
        joints = stack.joints()
        stack.tick()
        now_s = stack.clock.now_s()
        if self._vision:
            self._vision[0].advance()
            self._cube = self._vision[1].poll() or self._cube
        if (scale_kg := stack.hardware.world.scale_kg) is not None:
            runner.weigh(scale_kg, now_s)
        if runner.phase == Phase.ACTING:
            self.rules.append(stack.servo.gate.rules)
        if (fault := stack.servo.supervisor.fault) and runner.is_busy:
            runner.abandon(f"The robot stopped: {fault.detail}")
        elif now_s >= self._next_step_s - 1e-3:  # Replies make a tick's end vary a little.
            self._next_step_s += 1 / runner.actor.rate_hz
            runner.step(now_s, joints, self._cube)

    def run_for(self, seconds: float) -> None:
        for _ in range(round(seconds * self._stack.config.servo_hz)):
            self.tick()
