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
model_sha256: a0ab2b7796b8d8d0a1a193adfc12a5c73efb56c269331acba6a635b3f696291d
usual_inputs:
  low: [0.003, -0.512, -1.302, -1.785, -0.087, -0.115, -1.197, -1.407, -0.547, -0.724, -1.671, -2.846,
    -0.229, -0.606, -0.229, -0.606]
  high: [0.745, 0.238, 1.304, 1.809, 0.088, 0.116, 1.201, 1.431, 0.519, 1.246, 1.667, 2.867, 0.95,
    0.972, 0.95, 0.972]
examples:
- input: [0.4259, -0.0701, 0.007, -0.166, 0.0034, 0.0004, 0.091, -0.0244, -0.1515, 0.3292, -0.1713,
    -0.5355, 0.2744, 0.2591, 0.24, 0.34]
  output: [-0.946418, -0.597713]
- input: [0.337, -0.1644, 0.1255, 0.3993, 0.0069, 0.004, 0.0978, 0.3635, 0.0337, 0.2568, 0.0359, -0.6335,
    0.3707, 0.0924, 0.4, 0.34]
  output: [0.540392, 0.963377]
- input: [0.3702, -0.2189, -0.4925, 0.2202, -0.0029, 0.002, -0.3836, 0.1438, -0.157, 0.3452, 0.0307,
    -0.4079, 0.2132, 0.1263, 0.24, 0.34]
  output: [-0.989092, 0.928009]
