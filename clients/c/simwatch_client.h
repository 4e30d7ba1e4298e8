/* Sends a program's events to `simwatch serve`. Compile simwatch_client.c as C, and link with -pthread.
 *
 * Any thread may use a client. A monitor that is down or hung raises no signal, and delays the
 * program by one timeout at most. Every function accepts a null client, and then does nothing. */
#ifndef SIMWATCH_CLIENT_H
#define SIMWATCH_CLIENT_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct simwatch simwatch;

/* A member that is zero has its default. */
typedef struct {
    const char *address; /* "host:port" or "unix:PATH"; SIMWATCH_ADDRESS, or 127.0.0.1:7649 */
    const char *token;   /* SIMWATCH_TOKEN */
    double timeout;      /* how many seconds the monitor may keep the program waiting; 2 */
    size_t capacity;     /* how many bytes of events are kept until acknowledged; 64 MiB */
} simwatch_options;

/* Callbacks get each value as text, which lasts for the call; truth values are "true" and "false".
 * A condition returns 1 or 0, or a negative number if it cannot tell. Neither may throw. */
typedef int (*simwatch_answer)(void *context, int count, const char *const *values);
typedef void (*simwatch_perform)(void *context, int count, const char *const *values);

/* `options` may be null. The result is null only if memory or threads have run out. */
simwatch *simwatch_open(const simwatch_options *options);

/* Answers a system-side condition, in the thread whose event raised the question. */
void simwatch_condition(simwatch *client, const char *name, simwatch_answer answer, void *context);

/* Carries out a system-side action. That of a timer runs in the client's own thread. */
void simwatch_action(simwatch *client, const char *name, simwatch_perform perform, void *context);

/* Sends an event, with its values in the script's order. `types` has a letter for each:
 * s for UTF-8 text, d for int, i for long long, f for double, b for a truth value.
 * It waits only if the script has a system-side condition or action for the event. */
void simwatch_event(simwatch *client, const char *name, const char *types, ...);

/* The same, stamped at `time` seconds. */
void simwatch_event_at(simwatch *client, double time, const char *name, const char *types, ...);

/* Sends the values that some signals have now. Each follows its name:
 * simwatch_sample(client, "fb", "speed", 3.5, "braking", 1). */
void simwatch_sample(simwatch *client, const char *types, ...);

/* The same, stamped at `time` seconds. */
void simwatch_sample_at(simwatch *client, double time, const char *types, ...);

/* Says that the object with this id is gone, so that the monitor frees its instances. */
void simwatch_end(simwatch *client, const char *id);

/* Waits until the monitor has acknowledged all that was sent, and says whether it has. */
int simwatch_flush(simwatch *client);

/* How many events and samples were dropped, or are not yet acknowledged. */
unsigned long long simwatch_unchecked(simwatch *client);

/* Delivers what is left, frees the client, and returns how many events went unchecked, which it
 * also says on standard error. No other thread or callback may be using the client.
 * At exit, a client that is still open delivers what is left by itself. */
unsigned long long simwatch_close(simwatch *client);

#ifdef __cplusplus
}
#endif

#endif
