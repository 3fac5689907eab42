"""armada's own policy node, which also logs what `plain_nodes.PlainPolicy` does.

Run as `timed_policy.py LOG_FILE --ros-args ...`.
"""

import sys

import numpy as np

from armada_ros.nodes import policy


class TimedPolicy(policy.PolicyNode):
    def open(self):
        super().open()
        self.log, self.began_s, port = [], None, self._ports["left"]
        send = port.command

        def command(names, values):
            send(names, values)
            self.log.append((self.began_s, self._cube.captured_at_s, values[0]))

        port.command = command

    def _read_sensors(self):
        self.began_s = self._due_s  # So any lateness of the tick counts against us.
        super()._read_sensors()

    def close(self):
        np.save(sys.argv[1], self.log)
        super().close()


if __name__ == "__main__":
    policy.run_node(TimedPolicy)
