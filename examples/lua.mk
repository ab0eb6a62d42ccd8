# Builds Lua with GCC's link-time optimisation, in the current folder. The README finds why its link is slow.

# The source is that of the crate lua-src, which `cargo fetch` downloads for timevar's tests.
CARGO_HOME ?= $(HOME)/.cargo
LUA ?= $(lastword $(wildcard $(CARGO_HOME)/registry/src/*/lua-src-*/lua-5.4*))
$(if $(LUA),,$(error Lua's source was not found. Run `cargo fetch`, or set LUA to its folder))

sources = $(filter-out lua.c luac.c,$(notdir $(wildcard $(LUA)/*.c)))
CFLAGS = -O2 -flto -fPIC

liblua.so: $(sources:.c=.o)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared $^ -o $@

# With the source in this folder, a report names each file by a short path.
$(sources) &:
	cp -p $(LUA)/*.[ch] .
$(sources:.c=.o): | $(sources)
