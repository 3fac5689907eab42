# `up` starts the simulation. Real motors need the service named: `up robot`.
name: armada

x-stack: &stack
  build:
    context: ..
    dockerfile: docker/Dockerfile
    args:
      USER_ID: ${USER_ID:-1000}
  init: true
  network_mode: host  # SocketCAN adapters are network interfaces.
  ipc: host  # Shared memory, for `armada stop` on the host.
  environment:
    - ROS_DOMAIN_ID
    - ROS_STATIC_PEERS
  ulimits:
    rtprio: 99
  stop_grace_period: 45s  # Longer than launch waits for the arms to park.
  volumes:
    - home:/home/ubuntu

services:
  sim: *stack

  robot:
    <<: *stack
    profiles: [robot]
    command: ros2 launch --noninteractive armada_ros bringup.launch.py hardware:=real
    volumes:
      - home:/home/ubuntu
      # All of /dev, so that udev's names and replugged devices appear. The rules below limit access.
      - /dev:/dev
      - /run/udev:/run/udev:ro
    device_cgroup_rules:
      - c 81:* rw  # RealSense video
      - c 166:* rw  # slcan adapters, ttyACM
      - c 188:* rw  # The grippers' adapter, ttyUSB
      - c 189:* rw  # RealSense USB control

volumes:
  home:  # robot.yaml, calibration, and the record of how the last run ended.
