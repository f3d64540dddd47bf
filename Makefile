# Every target sets up .venv first if it is missing or out of date.
FITS := import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))
PYTHON ?= $(or $(shell for name in python3 python3.11 python3.12 python3.13; do \
	$$name -c '$(FITS)' 2>/dev/null && echo $$name && break; done),python3)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable
# Needed from Python 3.13 on: see pyproject.toml.
INSTALL_DMC := $(BIN)/python -m pip install --quiet --no-deps dm-control==1.0.34
# It asks for another MuJoCo, and runs on ours.
INSTALL_METAWORLD := $(BIN)/python -m pip install --quiet --no-deps metaworld==3.1.2
# Idle threads of one test process would spin on the core of the other.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 LP_NUM_THREADS=0 $(BIN)/pytest
OPENGL := libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri libglib2.0-0
# One path may hold spaces. Anything else is a list of values.
paths = $(if $(shell test -e "$(1)" 2>/dev/null && echo found),"$(1)",$(1))
FIGURE_INPUTS = $(if $(AGENTS),--agents $(call paths,$(AGENTS))) \
	$(if $(RUNS),--runs $(call paths,$(RUNS))) \
	$(if $(filter-out 0,$(TRAIN)),--train) $(FLAGS)
# Our own scores stand beside the paper's, unless the user gives theirs or asks for the paper's alone.
OUR_SCORES = $(if $(AGENTS)$(RUNS)$(filter-out 0,$(TRAIN) $(PUBLISHED)),,--runs studies/robosuite/scores)
DOOR_TRAINING := --task robosuite/door --profile small --demos runs/door/demos --frames 24000 \
	--set noise_start=0.6 noise_end=0.25 noise_steps=15000 eval_every=8000 --out runs/door/train
DOOR_SCORING := --agents runs/door/train --task door --assets builtin --episodes 10 \
	--out figures/door

.PHONY: setup metaworld demo robosuite-study door-study test test-carla test-cuda test-slow test-full-size lint docs bench reproduce opengl

setup: .venv/installed

metaworld: setup
	$(INSTALL_METAWORLD)

demo: setup
	$(BIN)/vigen-eval --suite robosuite --level train hard --episodes 10 \
		--agent reference:robosuite-door-drqv2-small reference:robosuite-door-svea-small

# Trains and scores the agents behind Figure 9's measured bars. It resumes if stopped.
robosuite-study: setup
	$(BIN)/python -m tools.robosuite_study $(FLAGS)

# Trains the paper's seven methods on Door and draws Figures 9 and 19. It resumes if stopped.
door-study: setup | runs/door/demos/robosuite-door
	$(BIN)/vigen-train --algo drqv2 svea --seed 1 2 3 $(DOOR_TRAINING)
	$(BIN)/vigen-train --algo drq curl srm sgqn pieg --seed 1 --resnet timm/resnet18.a1_in1k \
		$(DOOR_TRAINING)
	$(BIN)/vigen figure 9 $(DOOR_SCORING)
	$(BIN)/vigen figure 19 $(DOOR_SCORING)

runs/door/demos/robosuite-door: | setup
	$(BIN)/vigen record --task robosuite/door --expert scripted --episodes 10 --out runs/door/demos

test: .venv/installed-dev opengl
	$(PYTEST) --numprocesses 2 --dist loadfile $(FLAGS)

test-slow: .venv/installed-dev opengl
	$(PYTEST) --numprocesses 2 -m 'slow and not cuda' $(FLAGS)

# Needs an NVIDIA GPU.
test-cuda: .venv/installed-dev
	$(PYTEST) --numprocesses 2 -m cuda $(FLAGS)

# Needs a real server: CARLA=HOST:PORT, or CARLA_ROOT=DIR.
test-carla: .venv/installed-dev
	$(BIN)/pytest tests/tasks/carla/live.py -v -s $(FLAGS)

# Every algorithm on every suite of its own, at the paper's batch size.
test-full-size: .venv/installed-dev
	VIGEN_FULL_SIZE=1 $(PYTEST) -k full_size $(FLAGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-dev
	$(BIN)/mkdocs build --strict

bench: setup opengl
	$(BIN)/vigen bench $(FLAGS)

reproduce: setup
	$(BIN)/vigen figure all $(FIGURE_INPUTS)

reproduce-figure-9: setup
	$(BIN)/vigen figure 9 $(OUR_SCORES) $(FIGURE_INPUTS)

reproduce-figure-%: setup
	$(BIN)/vigen figure $* $(FIGURE_INPUTS)

# Scoring needs no system library. OpenGL is the oracle of the tests and of the benchmark.
opengl:
	@sh tools/system_packages.sh $(OPENGL)

$(BIN)/pip:
	@$(PYTHON) -c '$(FITS)' || { \
		echo "vigen needs Python 3.11, 3.12 or 3.13. Install one, and run: make PYTHON=python3.11 $(MAKECMDGOALS)"; exit 2; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || sh tools/system_packages.sh python3-venv
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	$(INSTALL_DMC)
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	$(INSTALL_DMC)
	$(INSTALL_METAWORLD)
	@touch .venv/installed $@
