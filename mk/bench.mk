# make bench [ONLY='topic ...'] [RUNS=N]
run-bench: all
	$(Q)$(call python_as_root,tests/bench/run.py $(if $(RUNS),--runs $(RUNS)) $(ONLY))
