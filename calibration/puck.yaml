# The top of the rink's puck, which is 90 mm across and 30 mm high. Its frame is at its centre.
# `armada tags print --layout calibration/puck.yaml` makes the sheet.
format_version: 1
family: tag36h11
tags:
  - {id: 30, size_m: 0.032, position_m: [0, 0.02, 0.015], quat_xyzw: [0.707107, -0.707107, 0, 0]}
  - {id: 31, size_m: 0.032, position_m: [0, -0.02, 0.015], quat_xyzw: [0.707107, -0.707107, 0, 0]}
