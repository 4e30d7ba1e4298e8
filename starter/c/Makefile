CFLAGS ?= -O2 -g -Wall -Wextra
SIMWATCH ?= simwatch

door.so: door.c simwatch.h
	$(CC) $(CFLAGS) -shared -fPIC door.c -o $@

test: door.so
	$(SIMWATCH) test scenarios --seeds 20

clean:
	rm -f door.so

.PHONY: test clean
