# Build from the repository's root: docker build --file docker/Dockerfile --tag armada .
FROM ros:jazzy

SHELL ["/bin/bash", "-o", "pipefail", "-c"]

# Unpinned, because these archives keep only each package's newest version.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        can-utils iproute2 libusb-1.0-0 python3-venv \
        ros-jazzy-robot-state-publisher ros-jazzy-tf2-ros \
    && rm -rf /var/lib/apt/lists/*

# The libraries alone come first, so that a change to the source does not install them again.
WORKDIR /opt/armada
COPY constraints.txt pyproject.toml ./
RUN python3 -m venv --system-site-packages .venv \
    && python3 -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
        > requirements.txt \
    && .venv/bin/pip install --no-cache-dir --constraint constraints.txt --requirement requirements.txt

COPY . .
WORKDIR /opt/armada/ros2_ws
# Nodes run under the Python that ran colcon.
RUN source /opt/ros/jazzy/setup.bash && ../.venv/bin/python -m colcon build

# `armada stop` uses shared memory, which only the same user ID can open.
ARG USER_ID=1000
RUN usermod --uid "$USER_ID" --append --groups dialout,plugdev,video ubuntu
USER ubuntu
WORKDIR /home/ubuntu

COPY docker/with-ros /usr/local/bin/with-ros
ENV ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
# On SIGTERM, `ros2 launch` exits without waiting for the arms to park.
STOPSIGNAL SIGINT
ENTRYPOINT ["with-ros"]
CMD ["ros2", "launch", "--noninteractive", "armada_ros", "bringup.launch.py"]
