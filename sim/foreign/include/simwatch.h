/* A controller for simwatch, in C99 or C++. There is nothing to link against:
 *
 *     cc -shared -fPIC -O2 door.c -o door.so
 *     simwatch run scenario.ron --controller door.so
 *
 * Write three functions, and name them and their role in SW_CONTROLLER:
 *
 *     void *create(sw_place *place);       finds the signals, and returns one instance's state
 *     void step(void *state, sw_io *io);   is called once a period
 *     void destroy(void *state);
 *
 * `place` and `io` are good only until the function returns. */

#ifndef SIMWATCH_H
#define SIMWATCH_H

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

/* Changes whenever a library has to be built again. */
#define SW_ABI_VERSION 1

/* Nanoseconds. */
typedef int64_t sw_time;
#define SW_MILLISECOND ((sw_time)1000000)
#define SW_SECOND ((sw_time)1000000000)

/* One field of a wire or of a CAN message. One that is all zeros reads as 0. */
typedef struct sw_signal { uint32_t id; } sw_signal;

#ifdef __cplusplus
#define SW_LINKAGE extern "C"
extern "C" {
#else
#define SW_LINKAGE
#endif

/* Use the functions below, and not the members of these. */
typedef struct sw_place {
    sw_time period;
    const char *name;
    const char *(*key)(struct sw_place *, uint32_t);
    uint32_t (*find)(struct sw_place *, const char *, uint32_t);
    int64_t (*variant)(struct sw_place *, uint32_t, const char *);
    double (*parameter)(struct sw_place *, const char *, double);
    void (*refuse)(struct sw_place *, const char *);
} sw_place;

typedef struct sw_io {
    sw_time now;
    double (*read)(struct sw_io *, uint32_t);
    int64_t (*read_int)(struct sw_io *, uint32_t);
    void (*write)(struct sw_io *, uint32_t, double);
    void (*sleep_until)(struct sw_io *, sw_time);
    void (*fail)(struct sw_io *, const char *);
} sw_io;

typedef struct sw_controller {
    uint32_t abi_version;
    const char *role;
    void *(*create)(sw_place *);
    void (*step)(void *, sw_io *);
    void (*destroy)(void *);
} sw_controller;

#ifdef __cplusplus
}
#endif

#ifdef _WIN32
#define SW_EXPORT SW_LINKAGE __declspec(dllexport)
#define SW_PRINTF
#else
#define SW_EXPORT SW_LINKAGE __attribute__((visibility("default")))
#define SW_PRINTF __attribute__((format(printf, 2, 3)))
#endif

#define SW_FORMAT(text, format)                                                                    \
    char text[512];                                                                                \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    vsnprintf(text, sizeof text, format, arguments);                                               \
    va_end(arguments)

/* Makes this library the controller in every place of a role. `destroy` may be NULL. */
#define SW_CONTROLLER(role, create, step, destroy)                                                 \
    SW_EXPORT const sw_controller *simwatch_controller(void);                                      \
    SW_EXPORT const sw_controller *simwatch_controller(void) {                                     \
        static const sw_controller controller = {SW_ABI_VERSION, role, create, step, destroy};     \
        return &controller;                                                                        \
    }

/* In `create`. A wrong name keeps the run from starting, so there is no result to check. */

/* This instance's name, as in "door_control.front.left". */
static inline const char *sw_name(sw_place *place) { return place->name; }

/* A part of its key, from 0, as in "front" and "left"; "" past the last. */
static inline const char *sw_key(sw_place *place, uint32_t part) { return place->key(place, part); }

/* The time between its steps. */
static inline sw_time sw_period(sw_place *place) { return place->period; }

/* A wire of its own or any CAN message, to read. The name is formatted as by printf. */
SW_PRINTF static inline sw_signal sw_input(sw_place *place, const char *format, ...) {
    SW_FORMAT(name, format);
    sw_signal signal = {place->find(place, name, 0)};
    return signal;
}

/* A wire that it drives or a CAN mailbox that it fills. */
SW_PRINTF static inline sw_signal sw_output(sw_place *place, const char *format, ...) {
    SW_FORMAT(name, format);
    sw_signal signal = {place->find(place, name, 1)};
    return signal;
}

/* Whether there is such an input, for those that depend on the scenario. */
SW_PRINTF static inline int sw_has_input(sw_place *place, const char *format, ...) {
    SW_FORMAT(name, format);
    return place->find(place, name, 2) != 0;
}

/* The number of one of an enum signal's variants, such as "Open". */
static inline int sw_variant(sw_place *place, sw_signal signal, const char *name) {
    return (int)place->variant(place, signal.id, name);
}

/* A number that scenarios can set and search can vary, as ROLE.NAME. */
static inline double sw_parameter(sw_place *place, const char *name, double by_default) {
    return place->parameter(place, name, by_default);
}

/* Keeps the run from starting. `create` goes on, and `destroy` gets what it returns unless NULL. */
SW_PRINTF static inline void sw_refuse(sw_place *place, const char *format, ...) {
    SW_FORMAT(message, format);
    place->refuse(place, message);
}

/* In `step`. */

/* The time since the start of the run. */
static inline sw_time sw_now(sw_io *io) { return io->now; }

/* A wire's value, or the last that the bus delivered. A time is in seconds. */
static inline double sw_read(sw_io *io, sw_signal signal) { return io->read(io, signal.id); }

/* The same, rounded. A time is in nanoseconds. */
static inline int64_t sw_read_int(sw_io *io, sw_signal signal) {
    return io->read_int(io, signal.id);
}

/* Sets an output, which holds its value. It goes out when `step` returns. A time is in seconds. */
static inline void sw_write(sw_io *io, sw_signal signal, double value) {
    io->write(io, signal.id, value);
}

/* Promises that steps would change nothing until a signal that this one has read changes, or until
 * `deadline`. They are then skipped. A controller that never sleeps is slower, and as correct. */
static inline void sw_sleep_until(sw_io *io, sw_time deadline) { io->sleep_until(io, deadline); }
static inline void sw_sleep(sw_io *io) { io->sleep_until(io, INT64_MAX); }

/* Ends the run as failed, once `step` returns. Use it in place of assert. */
SW_PRINTF static inline void sw_fail(sw_io *io, const char *format, ...) {
    SW_FORMAT(message, format);
    io->fail(io, message);
}

#endif
