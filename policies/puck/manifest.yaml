task: puck
rate_hz: 20.0
profile: contact
tool: gripper
joints: [right_shoulder_yaw, right_shoulder_roll, right_shoulder_pitch, right_elbow, right_wrist_yaw,
  right_wrist_pitch]
start_rad: [0.134, 0.192, 0.184, -0.165, -1.329, 1.058]
observation:
  terms:
  - {name: mallet, low: -1.0, high: 1.0, tanh: false}
  - {name: mallet_to_puck, low: -1.0, high: 1.0, tanh: false}
  - {name: puck_velocity, low: -1.0, high: 1.0, tanh: false}
  - {name: puck_position, low: -1.0, high: 1.0, tanh: false}
  - {name: puck_goal, low: -1.0, high: 1.0, tanh: false}
action:
  stiffness: [50.0, 60.0, 60.0, 45.0, 4.0, 4.5]
  damping: [1.7, 2.0, 2.0, 1.3, 0.1, 0.12]
  target_rad:
    low: [-0.77, -1.29, -1.29, -1.2, -3.56, -2.08]
    high: [1.47, 1.47, 3.04, 0.68, 3.56, 2.08]
  jog:
    low: [0.29, -0.25]
    high: [0.44, -0.07]
    top_speed: [0.4, 0.4]
format_version: 1
model_sha256: a56648561290b78380ea45bb8d6b15cd704cc8539be9b307d111146f07558134
usual_inputs:
  low: [-0.026, -0.444, -1.137, -1.679, -0.083, -0.114, -1.052, -1.286, -0.492, -0.714, -1.303, -2.436,
    -0.234, -0.736, -0.234, -0.736]
  high: [0.737, 0.212, 1.132, 1.713, 0.083, 0.114, 1.051, 1.319, 0.489, 1.116, 1.298, 2.437, 0.948,
    1.062, 0.948, 1.062]
examples:
- input: [0.319, -0.0938, 0.0405, -0.1666, -0.0075, -0.0188, -0.1042, -0.2753, -0.0194, 0.0981, 0.1542,
    0.1957, 0.2996, 0.0043, 0.32, 0.34]
  output: [0.362274, -0.95955]
- input: [0.3176, -0.1083, 0.211, -0.3914, 0.0041, -0.001, 0.1222, -0.3125, 0.0111, 0.4722, -0.0572,
    0.4068, 0.3287, 0.3639, 0.32, 0.29]
  output: [0.229007, -0.901274]
- input: [0.2951, -0.121, -0.023, -0.5608, -0.0056, -0.0067, 0.0079, -0.3484, -0.0709, 0.2579, -0.1754,
    -0.3795, 0.2242, 0.1369, 0.48, 0.29]
  output: [-0.92793, -0.384523]
