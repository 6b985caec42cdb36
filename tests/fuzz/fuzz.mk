# The targets in tests/fuzz: under libFuzzer for `make fuzz`, and under a plain driver for `make test`.

FUZZ_SECONDS ?= 300
FUZZ_TARGETS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_CC ?= clang
FUZZ_PACKAGES := clang libclang-rt-dev llvm util-linux
FUZZ_SOURCES := $(wildcard tests/fuzz/*.c)
FUZZ_SHARED := tests/fuzz/input tests/fuzz/outside tests/fuzz/spec_checks
REPLAYERS := $(FUZZ_TARGETS:%=$(BUILD)/replay/%)

# The functions that the sources name with these macros are replaced.
stand_ins = $(shell sed -nE 's/^(STAND_IN|SILENCE|FORBID)\((.*)\);?$$/-Wl,--wrap=\2/p' tests/fuzz/fuzz_$*.c $(FUZZ_SHARED:=.c))

.PHONY: fuzz fuzzers

# clang, unlike gcc, wants every field of a nested initializer.
$(BUILD)/fuzzed/%.o: %.c
	@mkdir -p $(@D)
	@$(FUZZ_CC) $(COD_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) -Wno-missing-field-initializers $(SANITIZERS) \
		-fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

$(BUILD)/fuzz/bin/%: $(addprefix $(BUILD)/fuzzed/,tests/fuzz/fuzz_%.o tests/fuzz/mutator.o $(FUZZ_SHARED:=.o) libcod.a)
	@mkdir -p $(@D)
	@$(FUZZ_CC) $(SANITIZERS) -fsanitize=fuzzer $(COD_LDFLAGS) $(LDFLAGS) $(stand_ins) -o $@ $^ $(LIBS)

$(BUILD)/replay/%: $(addprefix $(BUILD)/sanitized/,tests/fuzz/fuzz_%.o tests/fuzz/replay.o $(FUZZ_SHARED:=.o) libcod.a)
	@mkdir -p $(@D)
	@$(CC) $(SANITIZERS) $(COD_LDFLAGS) $(LDFLAGS) $(stand_ins) -o $@ $^ $(LIBS)

units: $(REPLAYERS)
tidy: $(FUZZ_SOURCES:%.c=$(TIDY)/%.ok)
fuzzers: $(FUZZ_TARGETS:%=$(BUILD)/fuzz/bin/%)

fuzz: ## Fuzz each parser for FUZZ_SECONDS
	@scripts/install-packages $(BUILD_PACKAGES) $(FUZZ_PACKAGES)
	@$(MAKE) --no-print-directory -j$(JOBS) fuzzers
	@tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

-include $(wildcard $(patsubst %.c,$(BUILD)/fuzzed/%.d,$(SOURCES) $(FUZZ_SOURCES)) $(FUZZ_SOURCES:%.c=$(BUILD)/sanitized/%.d))
