# Builds build/portcullis and build/portcullis-webhook. MODE picks a variant, each in a folder of its own.
MODE ?= release
BUILD := $(if $(filter release,$(MODE)),build,build/$(MODE))

FLAGS_release := -O2 -g
FLAGS_debug := -O0 -g
FLAGS_sanitize := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FLAGS_thread := -O1 -g -fsanitize=thread

PACKAGES := yaml-0.1 libcjson re2 gmp libutf8proc libcrypto libcurl
WEBHOOK_PACKAGES := libmicrohttpd gnutls libssl

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings -Werror
C_WARNINGS := $(WARNINGS) -Wstrict-prototypes -Wmissing-prototypes
INCLUDES := -I. -I$(BUILD)/generated -D_GNU_SOURCE \
    $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(PACKAGES) $(WEBHOOK_PACKAGES)))
COMPILE = $(INCLUDES) $(CPPFLAGS) $(FLAGS_$(MODE)) -pthread -MMD -MP
LINK = $(FLAGS_$(MODE)) -pthread -Wl,--as-needed $(LDFLAGS)
LIBRARIES = $(shell pkg-config --libs $(PACKAGES)) -lstdc++ -lm
WEBHOOK_LIBRARIES = $(shell pkg-config --libs $(WEBHOOK_PACKAGES)) $(LIBRARIES)

sources = $(sort $(shell find $(1) -name '*.c' -o -name '*.cc' 2>/dev/null))
objects = $(patsubst %,$(BUILD)/objects/%.o,$(basename $(1)))

GRAMMAR := $(if $(wildcard rego/syntax/parser.y),$(addprefix $(BUILD)/generated/rego/syntax/,parser.c lexer.c))
MAINS := engine/cli/main.c webhook/main.c
LIBRARY_OBJECTS := $(call objects,$(filter-out $(MAINS),$(call sources,rego engine webhook))) $(GRAMMAR:.c=.o)
ARCHIVE := $(BUILD)/libportcullis.a
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(call objects,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))

.PHONY: all clean library unit-tests FORCE
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/portcullis $(BUILD)/portcullis-webhook
library: $(ARCHIVE)
unit-tests: $(UNIT_TESTS)

$(BUILD)/portcullis: $(call objects,engine/cli/main.c) $(ARCHIVE)
	$(CC) $(LINK) -o $@ $^ $(LIBRARIES)

$(BUILD)/portcullis-webhook: $(call objects,webhook/main.c) $(ARCHIVE)
	$(CC) $(LINK) -o $@ $^ $(WEBHOOK_LIBRARIES)

$(BUILD)/tests/%: $(BUILD)/objects/tests/unit/%.o $(UNIT_SUPPORT) $(ARCHIVE)
	@mkdir -p $(@D)
	$(CC) $(LINK) -o $@ $^ $(WEBHOOK_LIBRARIES) $(shell pkg-config --libs cmocka)

$(ARCHIVE): $(LIBRARY_OBJECTS)
	@rm -f $@
	@$(AR) rcsT $@ $^

$(BUILD)/objects/%.o: %.c | $(GRAMMAR)
	@mkdir -p $(@D)
	@echo CC $<
	@$(CC) -std=gnu11 $(C_WARNINGS) $(COMPILE) $(CFLAGS) -c -o $@ $<

$(BUILD)/objects/%.o: %.cc
	@mkdir -p $(@D)
	@echo CXX $<
	@$(CXX) -std=c++17 $(WARNINGS) $(COMPILE) $(CXXFLAGS) -c -o $@ $<

# Flex and Bison write code that the strictest warnings would refuse.
$(BUILD)/generated/%.o: $(BUILD)/generated/%.c | $(GRAMMAR)
	@echo CC $<
	@$(CC) -std=gnu11 -Wall -Werror $(COMPILE) $(CFLAGS) -c -o $@ $<

$(BUILD)/generated/%.c: %.y
	@mkdir -p $(@D)
	bison -Wall -Werror --defines=$(@:.c=.h) -o $@ $<

$(BUILD)/generated/%.c: %.l
	@mkdir -p $(@D)
	flex --header-file=$(@:.c=.h) -o $@ $<

# Each engine/cli/command_NAME.c is a command. The list is rewritten only when it changes.
COMMANDS := $(patsubst engine/cli/command_%.c,%,$(sort $(wildcard engine/cli/command_*.c)))
$(BUILD)/generated/commands.inc: FORCE
	@mkdir -p $(@D)
	@printf 'COMMAND(%s)\n' $(COMMANDS) >$@.new && { cmp -s $@.new $@ && rm $@.new || mv $@.new $@; }
$(call objects,engine/cli/main.c): $(BUILD)/generated/commands.inc

clean:
	rm -rf build

-include $(wildcard tests/*/*.mk)
-include $(shell find $(BUILD)/objects $(BUILD)/generated -name '*.d' 2>/dev/null)
