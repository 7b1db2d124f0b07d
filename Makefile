PYTHON ?= python3
MODEL ?= default
ENGINE ?= tuned

BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable
NEED := scripts/need
DEMO_RECORDING := build/demo/outer-race.wav

.PHONY: demo test lint export train flash bench soak compiler test-programs

demo: .venv/has-firmware compiler $(if $(RECORDING),,$(DEMO_RECORDING))
ifdef RECORDING
	$(BIN)/host-monitor --emulate --model "$(MODEL)" --engine $(ENGINE) --replay "$(RECORDING)" $(ARGS)
else
	@echo "Replaying a simulated outer-race fault. For your own: make demo RECORDING=FILE ARGS='--rpm N --bearing NAME'"
	$(BIN)/host-monitor --emulate --model "$(MODEL)" --engine $(ENGINE) --replay $(DEMO_RECORDING) \
		--unit g --rpm 1796 --bearing 6205 $(ARGS)
endif

test: lint test-programs
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	find firmware tests -name '*.[ch]' | xargs $(BIN)/clang-format --dry-run --Werror
	$(BIN)/lint-imports
	$(BIN)/mypy

soak: .venv/has-test test-programs
	$(BIN)/pytest -m soak -n 2 -rP $(ARGS)

export: .venv/has-firmware compiler
	$(BIN)/tinybearing export "$(MODEL)" --engine $(ENGINE) --out build/export $(ARGS)

flash: .venv/has-firmware compiler
	@$(NEED) 'command -v openocd' openocd
	$(BIN)/tinybearing flash "$(MODEL)" --engine $(ENGINE) $(ARGS)

bench: .venv/has-bench compiler
ifeq ($(origin MODEL)$(ARGS),file)
	$(BIN)/tinybearing bench
	$(BIN)/python -m tinybearing_export.sensor_bench
	$(BIN)/python -m tinybearing_export.bench.figures docs/performance.md
else
	$(BIN)/tinybearing bench "$(MODEL)" $(ARGS)
endif

train: .venv/has-train
ifdef TINYBEARING_DATA
	find -H "$(TINYBEARING_DATA)" -maxdepth 2 -name manifest.csv -printf '--data=%p\0' | sort -z | \
		xargs -0 $(BIN)/tinybearing train default --out core/tinybearing/shipped/default.onnx $(ARGS)
else
	@echo "TINYBEARING_DATA is not set, so this trains on simulated machines alone, and leaves the shipped model as it is."
	$(BIN)/tinybearing train orders-simulated --out build/orders-simulated.onnx $(ARGS)
endif

compiler:
	@$(NEED) 'echo "#include <string.h>" | arm-none-eabi-gcc -E -' gcc-arm-none-eabi libnewlib-arm-none-eabi

test-programs: compiler
	@$(NEED) 'command -v g++' g++
	@$(NEED) 'command -v git' git
	@$(NEED) 'ls "$$(clang -print-runtime-dir)"/libclang_rt.fuzzer*' clang libclang-rt-dev
	@$(NEED) 'command -v openocd' openocd
	@$(NEED) 'PATH=$$PATH:/usr/sbin command -v mosquitto' mosquitto
	@$(NEED) 'command -v chromium' chromium

$(DEMO_RECORDING): | .venv/has-firmware
	mkdir -p $(@D)
	$(BIN)/python -m tinybearing.simulator outer $@

$(BIN)/pip:
	@$(NEED) '$(PYTHON) -c "import ensurepip"' python3 python3-venv ca-certificates
	$(PYTHON) -m venv .venv

.venv/has-firmware: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[firmware]'
	touch $@

.venv/has-train .venv/has-bench: .venv/has-%: .venv/has-firmware
	$(INSTALL) '.[$*]'
	touch $@

.venv/has-test: .venv/has-firmware
	$(INSTALL) '.[train,data,cluster,bench,test]'
	touch $@ .venv/has-train .venv/has-bench
