# Everything runs in .venv, which the first target to need it sets up.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
NATIVE := $(wildcard csrc/*/*) setup.py pyproject.toml
DEMO := data_formats/demo
WITH_VENV := PATH="$(abspath $(BIN)):$$PATH"

.PHONY: install demo test test-encoder test-versions lint format packages fuzz bench accuracy reproduce clean needs-data

install: $(VENV)/.built

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.built: $(NATIVE) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q prior_ssvm
	@touch $@

# An extra's packages alone, so that adding them does not compile the native modules again.
$(VENV)/.extra-%: pyproject.toml | $(VENV)/.built
	$(BIN)/python .ci/list_extra.py $* > $@.txt
	$(BIN)/python -m pip install --quiet --requirement $@.txt
	@touch $@

demo: install
	@mkdir -p build/demo
	$(BIN)/ssvm-learn $(DEMO)/news.conll build/demo/source-only.model > /dev/null
	$(BIN)/ssvm-learn $(DEMO)/sports.conll build/demo/target-only.model > /dev/null
	$(BIN)/ssvm-adapt --prior build/demo/source-only.model $(DEMO)/sports.conll build/demo/adapted.model
	@echo; echo "On $(DEMO)/sports-test.conll (made up, model-labelled):"
	@set -e; for model in source-only target-only adapted; do \
	  $(BIN)/ssvm-classify $(DEMO)/sports-test.conll build/demo/$$model.model > build/demo/$$model.txt; \
	  printf '  %-12s %s\n' $$model "$$(grep 'Entity F1' build/demo/$$model.txt)"; \
	done

test: install $(VENV)/.extra-test
	$(BIN)/python -m pytest --numprocesses 2 $(if $(DATA),--data="$(DATA)")

# Downloads all-MiniLM-L6-v2.
test-encoder: install $(VENV)/.extra-test $(VENV)/.extra-encoder
	$(BIN)/python -m pytest tests/encoder/real_*.py

# Add ENCODER=yes for test-encoder too, which installs PyTorch twice.
OLDEST ?= python3.10
NEWEST ?= python3.14
test-versions:
	bash .ci/check_versions "$(OLDEST)" lowest $(if $(ENCODER),encoder)
	bash .ci/check_versions "$(NEWEST)" latest $(if $(ENCODER),encoder)

lint: install $(VENV)/.extra-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: $(VENV)/.extra-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

packages: $(VENV)/.extra-dev
	PYTHON="$(abspath $(BIN))/python" bash .ci/check_packages

fuzz: install $(VENV)/.extra-dev
	PYTHON="$(abspath $(BIN))/python" bash tests/fuzz/run $(INPUTS)

# With ARGS, bench and accuracy run only their first script. The others are targets too.
bench: $(if $(filter busy line,$(or $(ARGS),busy)),$(VENV)/.extra-encoder)
bench: needs-data install $(VENV)/.extra-bench
	$(WITH_VENV) python benchmarks/speed.py "$(DATA)" $(ARGS)
	$(if $(ARGS),,$(MAKE) bench-orders)

accuracy: needs-data install
	$(WITH_VENV) python benchmarks/accuracy.py "$(DATA)" $(ARGS)
	$(if $(ARGS),,$(MAKE) --keep-going sweep bench-safety bench-privacy bench-robustness bench-forgetting bench-raw_text bench-redaction bench-crf_prior bench-encoders bench-distilling bench-intents bench-structures)

sweep: install $(VENV)/.extra-test
	$(WITH_VENV) python benchmarks/defaults.py $(ARGS)

BENCHMARKS := bench-safety bench-orders bench-privacy bench-robustness bench-forgetting bench-raw_text bench-redaction bench-crf_prior bench-encoders bench-distilling bench-intents bench-structures
.PHONY: sweep $(BENCHMARKS)
bench-encoders bench-distilling bench-structures: $(VENV)/.extra-encoder
bench-intents: $(VENV)/.extra-encoder $(VENV)/.extra-setfit
$(BENCHMARKS): bench-%: needs-data install $(VENV)/.extra-bench $(VENV)/.extra-test
	$(WITH_VENV) python benchmarks/$*.py "$(DATA)" $(ARGS)

reproduce: needs-data install $(VENV)/.extra-plot
	$(WITH_VENV) python benchmarks/reproduce.py "$(DATA)" $(ARGS)

needs-data:
	@test -d "$(DATA)" || { echo "Give DATA=FOLDER, laid out as docs/study.md says." >&2; exit 2; }

clean:
	rm -rf build dist $(VENV) *.egg-info prior_ssvm/_native/*.so
