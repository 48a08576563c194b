# Builds build/portcullis and build/portcullis-webhook. docs/internals/development.md describes every target.
# MODE picks a variant, each in a folder of its own.
MODE ?= release
BUILD := $(if $(filter release,$(MODE)),build,build/$(MODE))
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local

# Where .ci/setup puts Kubernetes and opa.
export PORTCULLIS_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/portcullis/tools
export PATH := $(PORTCULLIS_TOOLS)/bin:$(PATH)

SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
HARDENING := -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection -fPIE
FLAGS_release := -O2 -g -DNDEBUG $(HARDENING)
FLAGS_debug := -O0 -g
FLAGS_sanitize := -O1 -g $(SANITIZERS)
FLAGS_thread := -O1 -g -fsanitize=thread
FLAGS_fuzz := -O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link
ifndef FLAGS_$(MODE)
$(error MODE must be release, debug, sanitize, thread or fuzz)
endif

# The hot objects hold machine code too, so that only the programs pay for link-time optimisation.
ifeq ($(MODE),release)
IS_GCC := $(if $(findstring clang,$(shell $(CC) --version 2>/dev/null)),,yes)
LTO ?= $(if $(IS_GCC),-flto=auto -ffat-lto-objects)

# Training runs what it has compiled, and needs options that came with GCC 11.
IS_NATIVE := $(filter $(shell uname -m)-%,$(shell $(CC) -dumpmachine 2>/dev/null))
PGO ?= $(and $(IS_GCC),$(IS_NATIVE),$(shell [ "$$($(CC) -dumpversion | cut -d. -f1)" -ge 11 ] && echo yes))
endif

PACKAGES := yaml-0.1 libcjson re2 gmp libutf8proc libcrypto libcurl
WEBHOOK_PACKAGES := libmicrohttpd gnutls libssl
# Nothing links these: `portcullis` loads them when it needs them.
LOADED_PACKAGES := libarchive

# docs/guides/installing.md lists the same. Older releases of RE2 tell pkg-config 0.0.0, so its ABI's number stands in.
MINIMUM_VERSIONS := yaml-0.1 >= 0.2.5, libcjson >= 1.7.15, gmp >= 6.2.1, libutf8proc >= 2.6.0, libcrypto >= 3.0.0, \
    libssl >= 3.0.0, libcurl >= 7.85.0, libmicrohttpd >= 0.9.75, gnutls >= 3.7.9, libarchive >= 3.6.0, re2
MINIMUM_RE2_ABI := 9

# A newer compiler's new warning must not stop somebody who only wants the programs.
WERROR ?= $(if $(CI)$(filter-out release,$(MODE)),-Werror)
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings $(WERROR)
C_WARNINGS := $(WARNINGS) -Wstrict-prototypes -Wmissing-prototypes
INCLUDES := -I. -I$(BUILD)/generated -D_GNU_SOURCE \
    $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(PACKAGES) $(WEBHOOK_PACKAGES) $(LOADED_PACKAGES) 2>/dev/null))
COMPILE = $(INCLUDES) $(CPPFLAGS) $(FLAGS_$(MODE)) -pthread -MMD -MP
LINK_FLAGS = $(FLAGS_$(MODE)) -pthread -Wl,--as-needed,-z,relro,-z,now $(LDFLAGS)

# No later option undoes -fno-lto, so a program must not have it.
LINK = $(LINK_FLAGS) -fno-lto
LINK_PROGRAM = $(LINK_FLAGS) $(or $(LTO),-fno-lto)
LIBRARIES = $(shell pkg-config --libs $(PACKAGES)) -lstdc++ -lm
WEBHOOK_LIBRARIES = $(shell pkg-config --libs $(WEBHOOK_PACKAGES)) $(LIBRARIES)

sources = $(sort $(shell find $(1) -name '*.c' -o -name '*.cc' 2>/dev/null))
objects = $(patsubst %,$(BUILD)/objects/%.o,$(basename $(1)))

GRAMMAR := $(patsubst %,$(BUILD)/generated/%.c,$(basename $(wildcard rego/syntax/*.[ly] engine/cel/*.[ly])))
COMMAND_MAINS := engine/cli/main.c engine/cli/lazy_curl.c engine/cli/lazy_archive.c
MAINS := $(COMMAND_MAINS) webhook/main.c $(call sources,engine/cli/single_file)
LIBRARY_OBJECTS := $(call objects,$(filter-out $(MAINS),$(call sources,rego engine webhook))) $(GRAMMAR:.c=.o)
ARCHIVE := $(BUILD)/libportcullis.a
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(call sources,tests/unit))
UNIT_SUPPORT := $(BUILD)/tests/libsupport.a

.PHONY: all library unit-tests demo test test-threads conformance conformance-cluster lint format clean prerequisites FORCE
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/portcullis $(BUILD)/portcullis-webhook
library: $(ARCHIVE)
unit-tests: $(UNIT_TESTS)

$(BUILD)/portcullis: $(call objects,$(COMMAND_MAINS)) $(ARCHIVE)
	@echo LINK $@
	@$(CC) $(LINK_PROGRAM) -o $@ $^ $(filter-out -lcurl,$(LIBRARIES)) -ldl

$(BUILD)/portcullis-webhook: $(call objects,webhook/main.c) $(ARCHIVE)
	@echo LINK $@
	@$(CC) $(LINK_PROGRAM) -o $@ $^ $(WEBHOOK_LIBRARIES)

# A test stands in for the functions that its WRAPPED names.
$(BUILD)/tests/%: $(BUILD)/objects/tests/unit/%.o $(UNIT_SUPPORT) $(ARCHIVE)
	@mkdir -p $(@D)
	@echo LINK $@
	@$(CC) $(LINK) $(addprefix -Xlinker --wrap=,$(WRAPPED)) -o $@ $^ $(WEBHOOK_LIBRARIES) $(shell pkg-config --libs cmocka)

$(ARCHIVE): $(LIBRARY_OBJECTS)
$(UNIT_SUPPORT): $(call objects,$(call sources,tests/support))
$(ARCHIVE) $(UNIT_SUPPORT):
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) rcsT $@ $^

$(BUILD)/objects/%.o: %.c | prerequisites $(GRAMMAR)
	@mkdir -p $(@D)
	@echo CC $<
	@$(CC) -std=gnu11 $(C_WARNINGS) $(COMPILE) $(HOT_FLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/objects/%.o: %.cc | prerequisites
	@mkdir -p $(@D)
	@echo CXX $<
	@$(CXX) -std=c++17 $(WARNINGS) $(COMPILE) $(CXXFLAGS) -c -o $@ $<

# Flex and Bison write code that the strictest warnings would refuse.
$(BUILD)/generated/%.o: $(BUILD)/generated/%.c | $(GRAMMAR)
	@echo CC $<
	@$(CC) -std=gnu11 -Wall $(WERROR) $(COMPILE) $(CFLAGS) -c -o $@ $<

$(BUILD)/generated/%.c: %.y | prerequisites
	@mkdir -p $(@D)
	bison -Wall $(WERROR) --defines=$(@:.c=.h) -o $@ $<

$(BUILD)/generated/%.c: %.l | prerequisites
	@mkdir -p $(@D)
	flex --header-file=$(@:.c=.h) -o $@ $<

# Each engine/cli/command_NAME.c is a command. The list is rewritten only when it changes.
COMMANDS := $(patsubst engine/cli/command_%.c,%,$(sort $(wildcard engine/cli/command_*.c)))
$(BUILD)/generated/commands.inc: FORCE
	@mkdir -p $(@D)
	@printf 'COMMAND(%s)\n' $(COMMANDS) >$@.new && { cmp -s $@.new $@ && rm $@.new || mv $@.new $@; }
$(call objects,engine/cli/main.c): $(BUILD)/generated/commands.inc

# The HTML report's files, each as the bytes of a C array.
PAGE := $(patsubst %,$(BUILD)/generated/%.inc,$(wildcard engine/report/page/*))
$(PAGE): $(BUILD)/generated/%.inc: %
	@mkdir -p $(@D)
	@od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@
$(call objects,engine/report/html.c): $(PAGE)

# The CRDs that the leader writes and the install that `migrate` reviews, likewise, with a NUL after each file.
SHIPPED := $(patsubst %,$(BUILD)/generated/%.inc,chart_crds kyverno_crds install)
$(BUILD)/generated/install.inc: webhook/deploy/install.yaml
$(BUILD)/generated/chart_crds.inc: $(sort $(wildcard webhook/deploy/chart/crds/*.yaml))
$(BUILD)/generated/kyverno_crds.inc: $(sort $(wildcard webhook/deploy/kyverno-crds/*.yaml)) webhook/deploy/policy-reports.yaml
$(SHIPPED):
	@mkdir -p $(@D)
	@for file in $^; do cat $$file; printf '\0'; done | od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g' >$@
$(call objects,webhook/controller/policies/shipped_crds.c engine/migrate/install.c): $(SHIPPED)

prerequisites:
	@{ pkg-config --print-errors --exists '$(MINIMUM_VERSIONS)' && flex --version && bison --version; } >/dev/null || \
	    { echo 'Something that the build needs is missing or too old: see docs/guides/installing.md.' \
	        'On Debian or Ubuntu, run: .ci/setup build'; false; } >&2
	@abi=$$(readlink -f "$$(pkg-config --variable=libdir re2)/libre2.so" | sed -n 's/.*\.so\.\([0-9]*\).*/\1/p'); \
	    [ "$${abi:-$(MINIMUM_RE2_ABI)}" -ge $(MINIMUM_RE2_ABI) ] || \
	    { echo "RE2 is too old: libre2.so.$(MINIMUM_RE2_ABI) or later is needed, and this is libre2.so.$$abi" >&2; false; }

# These install what is missing, so they build in a second make, which then finds it.
SUBMAKE = --no-print-directory $(if $(findstring -j,$(MAKEFLAGS)),,-j$(JOBS))

demo:
	@.ci/setup build demo
	@$(MAKE) $(SUBMAKE) all
	@tests/demo $(BUILD)

test:
	@.ci/setup build test
	@$(MAKE) $(SUBMAKE) all unit-tests
	@tests/run --build $(BUILD) --jobs $(JOBS) $(TESTS)

# The tests in which the most threads meet: reloads and new certificates under load, the controller's workers, the audit.
THREADED_TESTS := test_webhook_files test_webhook_tls cluster/test_controller cluster/test_audit_continuous \
    test_webhook_providers
test-threads:
	@.ci/setup build test
	@$(MAKE) $(SUBMAKE) MODE=thread all
	@tests/run --build build/thread --jobs $(JOBS) $(THREADED_TESTS)

conformance: $(BUILD)/portcullis
	@tests/conformance/run --engine $< $(if $(LIBRARY),--library '$(LIBRARY)') $(if $(OPA_CASES),--opa-cases '$(OPA_CASES)') \
	    $(if $(CEL_SPEC),--cel-spec '$(CEL_SPEC)') $(if $(JMESPATH_CASES),--jmespath-cases '$(JMESPATH_CASES)') \
	    $(if $(KYVERNO_LIBRARY),--kyverno-library '$(KYVERNO_LIBRARY)')

conformance-cluster: all
	@.ci/setup test
	@PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests:tests/cluster tests/conformance/library-samples $(BUILD) '$(LIBRARY)'

lint: $(GRAMMAR) $(PAGE) $(SHIPPED) $(BUILD)/generated/commands.inc
	@COMPILE_FLAGS='$(INCLUDES)' JOBS=$(JOBS) .ci/lint $(FILES)

format:
	@.ci/lint --format $(FILES)

# `make fuzz-NAME` runs tests/fuzz/fuzz_NAME.c. It starts from tests/fuzz/NAME/, and uses tests/fuzz/NAME.dict.
SECONDS ?= 60
FUZZERS := $(patsubst tests/fuzz/fuzz_%.c,fuzz-%,$(wildcard tests/fuzz/fuzz_*.c))
.PHONY: $(FUZZERS)
$(FUZZERS): fuzz-%:
	@.ci/setup build fuzz
	@$(MAKE) $(SUBMAKE) MODE=fuzz CC=clang CXX=clang++ WERROR= build/fuzz/fuzz_$*
	@mkdir -p build/fuzz/corpus/$*
	ulimit -s 65536 && build/fuzz/fuzz_$* -max_total_time=$(SECONDS) -timeout=25 -artifact_prefix=build/fuzz/$*- \
	    $(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) build/fuzz/corpus/$* $(wildcard tests/fuzz/$*/)

$(BUILD)/fuzz_%: $(BUILD)/objects/tests/fuzz/fuzz_%.o $(ARCHIVE)
	@echo LINK $@
	@$(CC) $(LINK) -fsanitize=fuzzer -o $@ $^ $(WEBHOOK_LIBRARIES)

clean:
	rm -rf build

include webhook/deploy/packaging.mk
-include $(wildcard tests/*/*.mk)
-include $(shell find $(BUILD)/objects $(BUILD)/generated -name '*.d' 2>/dev/null)
