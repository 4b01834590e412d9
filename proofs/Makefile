# Checks the proofs, and then that Coq finds no assumption under any of them.

# Each file needs only those before it.
SOURCES := Classes.v Arithmetic.v Schedules.v Kernels.v Graph.v Runs.v Soundness.v Witnesses.v
COQC := coqc -q -noglob -Q build Lane

.PHONY: check clean
check: build/assumptions.txt
	@if grep -v '^Closed under the global context$$' $<; then echo 'A proof rests on the assumptions above.' >&2; exit 1; fi
	@test "$$(wc -l < $<)" -eq "$$(grep -c '^Print' build/Assumptions.v)"
	@echo "$$(wc -l < $<) statements are proved, with no assumptions."

.DELETE_ON_ERROR:
build/assumptions.txt: $(SOURCES) Makefile
	@rm -rf build && mkdir build
	@for source in $(SOURCES); do echo "coqc $$source"; $(COQC) -o build/$${source}o $$source || exit 1; done
	@echo 'From Lane Require Import $(SOURCES:.v=).' > build/Assumptions.v
	@sed -nE 's/^ *(Theorem|Lemma|Example) ([A-Za-z0-9_]+).*/Print Assumptions \2./p' $(SOURCES) >> build/Assumptions.v
	@$(COQC) build/Assumptions.v > $@

clean:
	rm -rf build
