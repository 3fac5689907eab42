BIN := .venv/bin
PYTHON ?= python3 python3.14 python3.13 python3.12
PYTHON_CHECK := import sys, ensurepip; assert (3, 12) <= sys.version_info < (3, 15)

ifdef ROS_DISTRO
# A sourced ROS brings rclpy, built for one Python, and needs that Python's system packages.
EXTRAS := dev
INSTALLED := .venv/.installed-for-$(ROS_DISTRO)
VENV_OPTIONS := --system-site-packages
PYTHON_CHECK += ; import rclpy
PYTHON_WANTED := Python 3.12 to 3.14 that has venv and imports the sourced ROS's rclpy
else
EXTRAS := dev,ros
INSTALLED := .venv/.installed-for-ros-wheels
PYTHON_WANTED := Python 3.12 to 3.14 that has venv
endif

OTHER_INSTALL := $(filter-out $(INSTALLED),$(wildcard .venv/.installed-for-*))
PIP_INSTALL := $(BIN)/python -m pip install --constraint constraints.txt

.PHONY: setup setup-learn demo test lint bench mutate

setup: $(INSTALLED)

setup-learn: .venv/.learn-installed

demo: setup
	$(BIN)/armada demo

test: setup
	$(BIN)/pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python tests/benchmarks/bench.py $(OPTIONS)

mutate: setup
	OMP_NUM_THREADS=1 $(BIN)/python tests/campaign/mutate.py

$(BIN)/pip:
	@for python in $(PYTHON); do \
	    if "$$python" -c "$(PYTHON_CHECK)" 2>/dev/null; then \
	        echo "Making .venv with $$python"; \
	        exec "$$python" -m venv $(VENV_OPTIONS) .venv; \
	    fi; \
	done; \
	echo "error: found no $(PYTHON_WANTED) (tried $(PYTHON))." >&2; \
	echo "Install one (Ubuntu 24.04: sudo apt install python3-venv)," \
	    "or name it: make PYTHON=/path/to/python" >&2; \
	exit 1

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	$(if $(OTHER_INSTALL),$(error .venv was made for another ROS \
	    ($(OTHER_INSTALL:.venv/.installed-for-%=%)). Use a shell set up as it was then, or delete .venv))
	$(PIP_INSTALL) --editable ".[$(EXTRAS)]"
	@touch $@

.venv/.learn-installed: $(INSTALLED)
	$(PIP_INSTALL) --editable ".[$(EXTRAS),learn,ray]"
	@touch $@
