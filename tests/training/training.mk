# The hot files, and their link-time and profile-guided optimisation: docs/internals/development.md#training.
TRAINING := $(BUILD)/training
comma := ,

# GCC would clear small structs with `rep stos`, which is slow to start, and load two fields at once that have just been
# stored apart, which stalls.
IS_X86 := $(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null))
TUNING := -O3 $(if $(IS_GCC),-fno-tree-slp-vectorize \
    $(if $(IS_X86),-mmemset-strategy=vector_loop:256:noalign$(comma)libcall:-1:noalign))

# These are hot too, but are not trained. The branches of the first four depend on the processor or on addresses.
# With counts for the evaluator's loop, GCC keeps its place in the bytecode on the stack, which is slower.
UNTRAINED := rego/formats/json_blocks.c rego/formats/json_scan.c rego/base/table.c engine/cel/share.c rego/vm/run.c
HOT := $(filter-out $(UNTRAINED),$(wildcard $(addsuffix .c, \
    rego/vm/* rego/value/* rego/optimise/* rego/syntax/* \
    $(addprefix rego/base/,arena budget buffer text vector) \
    $(addprefix rego/formats/,json_decode json_write yaml_load) \
    $(addprefix rego/builtins/,arithmetic objects sets shared strings types) \
    $(addprefix engine/review/,admission call mutation mutation_write results review select subject) \
    engine/policy/scope $(addprefix engine/cel/,calls evaluate inputs logic macros paths) engine/jmespath/search \
    engine/dialects/gatekeeper/rego_language engine/dialects/validations/decide \
    $(addprefix engine/dialects/kyverno/,built_ins check filters pattern pattern_scalar rule))))
HOT_OBJECTS := $(call objects,$(HOT))
$(HOT_OBJECTS) $(call objects,$(UNTRAINED)): private HOT_FLAGS = $(if $(filter release,$(MODE)),$(TUNING) $(LTO))

ifneq ($(and $(filter release,$(MODE)),$(PGO)),)
COUNTING_OBJECTS := $(HOT:%.c=$(TRAINING)/%.o)
TRAINING_INPUTS := $(shell find tests/training templates constraints/starter tests/samples docs/examples/defaults -type f)

# Both compilations must inline alike. They give the counts' file a name that has nothing of the build's folder.
COUNTS = $(TUNING) -dumpdir '' -dumpbase $< -dumpbase-ext .c -frandom-seed=$< -fprofile-dir=$(TRAINING)/counts \
    -fprofile-prefix-path='$(CURDIR)'

$(COUNTING_OBJECTS): $(TRAINING)/%.o: %.c tests/training/training.mk | prerequisites $(GRAMMAR)
	@mkdir -p $(@D)
	@echo CC $< to train
	@$(CC) -std=gnu11 $(COMPILE) $(COUNTS) $(CFLAGS) -g0 -fprofile-arcs -fprofile-update=single -c -o $@ $<

$(TRAINING)/cold.a: $(filter-out $(HOT_OBJECTS) $(BUILD)/objects/webhook/%,$(LIBRARY_OBJECTS))
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) rcsT $@ $^

$(TRAINING)/portcullis: $(call objects,$(COMMAND_MAINS) tests/training/steady.c) $(COUNTING_OBJECTS) $(TRAINING)/cold.a
	@echo LINK $@
	@$(CC) $(LINK) -s -fprofile-arcs -Wl,--wrap=clock_gettime,--wrap=getrandom,--wrap=sched_getaffinity,--wrap=malloc \
	    -o $@ $^ $(filter-out -lcurl,$(LIBRARIES)) -ldl

# The list of sums is rewritten only when it changes, so an edit that changes no count recompiles no hot file.
$(TRAINING)/log: $(TRAINING)/portcullis $(TRAINING_INPUTS)
	@echo TRAIN
	@rm -rf $(TRAINING)/counts
	@env -u GCOV_PREFIX tests/training/run $< </dev/null >$@ 2>&1 || { cat $@; false; }
$(TRAINING)/sums: $(TRAINING)/log
	@cksum $(TRAINING)/counts/* >$@.new && { cmp -s $@.new $@ && rm $@.new || mv $@.new $@; }

$(HOT_OBJECTS): $(TRAINING)/sums
$(HOT_OBJECTS): private HOT_FLAGS += -fprofile-use -fno-profile-values -fno-vpt -fprofile-partial-training $(COUNTS)

-include $(wildcard $(COUNTING_OBJECTS:.o=.d))
endif
