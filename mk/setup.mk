# Goals that work on a fresh machine. Each installs its packages and then starts a second make for
# run-GOAL, since this one asked pkg-config and looked for tools before they were there.
SELF_INSTALLING := demo test lint bench
CORES := $(shell nproc)
PYTHON ?= /usr/bin/python3

# BPF needs root. sudo resets PATH and HOME, through which Go and rustup's Rust are found.
ifneq ($(shell id -u),0)
AS_ROOT = sudo env PATH="$$PATH:/usr/sbin:/sbin" RUSTUP_HOME="$${RUSTUP_HOME:-$$HOME/.rustup}"
RETURN_BUILD = sudo chown -R "$$(id -u):$$(id -g)" $(BUILD);
endif

# Runs Python as root, and leaves nothing behind that its user cannot delete.
python_as_root = $(AS_ROOT) env PYTHONPYCACHEPREFIX=$(abspath $(BUILD))/pycache \
	STACKTALLY=$(abspath $(BUILD))/stacktally $(PYTHON) $(1); \
	status=$$?; $(RETURN_BUILD) exit $$status

ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(CORES) --no-print-directory
endif

# Goals named together take turns. The second make is still parallel.
ifneq ($(filter clean $(SELF_INSTALLING),$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

.PHONY: $(SELF_INSTALLING) $(SELF_INSTALLING:%=run-%)
$(SELF_INSTALLING):
	$(Q)packaging/install-dependencies build $(filter-out demo,$@)
	$(Q)$(MAKE) run-$@
