task: cup
rate_hz: 20.0
profile: contact
tool: gripper
joints: [right_shoulder_yaw, right_shoulder_roll, right_shoulder_pitch, right_elbow, right_wrist_yaw,
  right_wrist_pitch]
start_rad: [0.443, 0.664, -0.055, 0.055, 0.664, 0.0]
observation:
  terms:
  - {name: clock, low: -1.0, high: 1.0, tanh: false}
action:
  stiffness: [12.0, 18.0, 18.0, 12.0, 4.958, 4.958]
  damping: [0.7, 1.0, 1.0, 0.6, 0.11, 0.15]
  target_rad:
    low: [-0.77, -1.29, -1.29, -1.2, -3.56, -2.08]
    high: [1.47, 1.47, 3.04, 0.68, 3.56, 2.08]
  carry:
    duration_s: 1.077
    stiffness_n_m: [333.0, 55.0, 157.0]
    damping_ratio: [1.188, 1.188, 1.188]
    lean: 0.0
    offset_m: 0.0
    tilt_rad: 0.0
format_version: 1
examples: []
