/* See simwatch_client.h. This needs C11 and POSIX. */
#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE
#endif
#include "simwatch_client.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { GATHER_MILLIS = 1, IDLE_MILLIS = 50, COMPLAINTS = 10, CLOSING_ATTEMPTS = 6, READ_SIZE = 1 << 16 };

/* A queue of bytes. Once memory has run out it is `broken`, and takes no more. */
typedef struct {
    char *data;
    size_t start, end, room;
    bool broken, borrowed;
} bytes;

typedef struct callback {
    struct callback *next;
    simwatch_answer answer;
    simwatch_perform perform;
    void *context;
    char name[];
} callback;

/* One of the monitor's lines, with each field as text. */
typedef struct message {
    struct message *next;
    int count;
    const char *fields[];
} message;

struct simwatch {
    simwatch *next;
    char *address, *token, id[48];
    long long timeout_micros;
    size_t capacity;
    pthread_t sender;
    atomic_bool up, closed, has_sender;
    atomic_llong offset;
    atomic_int complaints;

    pthread_mutex_t lock; /* over the members down to `wire_holder` */
    pthread_cond_t wake, wire_free;
    bytes pending, log;
    unsigned long long dropped, dropped_told;
    callback *callbacks;
    message *welcome;
    bool wire_taken;
    pthread_t wire_holder;

    /* These belong to the thread that holds the wire. Positions count the stream's bytes. */
    int socket;
    bool hung;
    bytes input;
    message *due, **due_end;
    long long acknowledged, sent, done, asking, greeted;
    char mark[64];
};

static pthread_mutex_t clients_lock = PTHREAD_MUTEX_INITIALIZER;
static simwatch *clients;

/* Writing JSON */

static size_t size(const bytes *b) { return b->end - b->start; }

static bool reserve(bytes *b, size_t more) {
    if (b->end + more <= b->room) return true;
    size_t used = size(b), wanted = used + more + used / 2;
    char *target = wanted <= b->room ? b->data : malloc(wanted);
    if (!target) return false;
    if (used) memmove(target, b->data + b->start, used);
    if (target != b->data) {
        if (!b->borrowed) free(b->data);
        b->data = target, b->room = wanted, b->borrowed = false;
    }
    b->start = 0, b->end = used;
    return true;
}

static void release(bytes *b) {
    if (!b->borrowed) free(b->data);
    *b = (bytes){0};
}

/* Adds all of the data or none. */
static bool add(bytes *b, const char *data, size_t count) {
    if (!reserve(b, count)) return false;
    if (count) memcpy(b->data + b->end, data, count);
    b->end += count;
    return true;
}

static void put(bytes *b, const char *data, size_t count) { b->broken |= !add(b, data, count); }

static void put_word(bytes *b, const char *word) { put(b, word, strlen(word)); }

static void put_integer(bytes *b, long long value) {
    char digits[24], *first = digits + sizeof digits;
    unsigned long long rest = value < 0 ? -(unsigned long long)value : (unsigned long long)value;
    do *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0) *--first = '-';
    put(b, first, (size_t)(digits + sizeof digits - first));
}

static void put_real(bytes *b, double value) {
    char text[40];
    snprintf(text, sizeof text, isfinite(value) ? "%.17g" : "\"%f\"", value);
    char *comma = strchr(text, ','); /* the locale's decimal mark */
    if (comma) *comma = '.';
    put_word(b, text);
}

static void put_text(bytes *b, const char *text) {
    if (!text) {
        put_word(b, "null");
        return;
    }
    put_word(b, "\"");
    for (size_t plain;; text += plain + 1) {
        for (plain = 0; (unsigned char)text[plain] >= ' ' && text[plain] != '"' && text[plain] != '\\';) plain++;
        put(b, text, plain);
        if (!text[plain]) break;
        char escape[8];
        snprintf(escape, sizeof escape, "\\u%04x", (unsigned char)text[plain]);
        put_word(b, escape);
    }
    put_word(b, "\"");
}

static void put_values(bytes *b, const char *types, bool named, va_list values) {
    for (; types && *types && !b->broken; types++) {
        put_word(b, ",");
        if (named) put_text(b, va_arg(values, const char *)), put_word(b, ":");
        switch (*types) {
        case 's': put_text(b, va_arg(values, const char *)); break;
        case 'd': put_integer(b, va_arg(values, int)); break;
        case 'i': put_integer(b, va_arg(values, long long)); break;
        case 'f': put_real(b, va_arg(values, double)); break;
        case 'b': put_word(b, va_arg(values, int) ? "true" : "false"); break;
        default: b->broken = true;
        }
    }
}

/* Reading JSON */

/* The monitor's lines are flat arrays with no spaces, which escape only ASCII. */
static message *parse(const char *line, size_t length) {
    size_t most = 1;
    for (size_t at = 0; at < length; at++) most += line[at] == ',';
    message *parsed = malloc(sizeof *parsed + most * sizeof(char *) + length + 1);
    if (!parsed) return NULL;
    char *out = (char *)(parsed->fields + most);
    parsed->next = NULL, parsed->count = 1, parsed->fields[0] = out;
    bool quoted = false;
    for (size_t at = 1; at + 1 < length; at++) {
        char c = line[at];
        if (c == '"') {
            quoted = !quoted;
        } else if (c == ',' && !quoted) {
            *out++ = 0;
            parsed->fields[parsed->count++] = out;
        } else if (c != '\\') {
            *out++ = c;
        } else if ((c = line[++at]) == 'u' && at + 4 < length) {
            *out++ = (char)strtol((char[]){line[at + 3], line[at + 4], 0}, NULL, 16);
            at += 4;
        } else {
            *out++ = c == 'n' ? '\n' : c == 't' ? '\t' : c == 'r' ? '\r' : c == 'b' ? '\b' : c == 'f' ? '\f' : c;
        }
    }
    *out = 0;
    return parsed;
}

/* The wire */

static long long micros(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static struct timespec after(long long delay_micros) {
    long long then = micros(CLOCK_REALTIME) + delay_micros;
    return (struct timespec){.tv_sec = then / 1000000, .tv_nsec = then % 1000000 * 1000};
}

static void complain(simwatch *c, const char *text, const char *name) {
    if (c->complaints < COMPLAINTS && c->complaints++ < COMPLAINTS) fprintf(stderr, "simwatch: %s%s\n", text, name);
}

/* Takes the connection, unless it stays busy or this thread is already using it. */
static bool take_wire(simwatch *c) {
    struct timespec deadline = after(c->timeout_micros);
    pthread_mutex_lock(&c->lock);
    while (c->wire_taken && !pthread_equal(c->wire_holder, pthread_self()) &&
           pthread_cond_timedwait(&c->wire_free, &c->lock, &deadline) == 0) {}
    bool is_free = !c->wire_taken;
    if (is_free) c->wire_taken = true, c->wire_holder = pthread_self();
    pthread_mutex_unlock(&c->lock);
    return is_free;
}

static void leave_wire(simwatch *c) {
    pthread_mutex_lock(&c->lock);
    c->wire_taken = false;
    pthread_cond_signal(&c->wire_free);
    pthread_mutex_unlock(&c->lock);
}

static long long end_of_log(const simwatch *c) { return c->acknowledged + (long long)size(&c->log); }

static void disconnect(simwatch *c) {
    if (c->socket >= 0) close(c->socket);
    c->up = false;
    c->socket = -1, c->input.start = c->input.end;
}

/* Adds one of the protocol's own lines to the log or to what is pending. */
static void say(simwatch *c, bytes *queue, const char *format, ...) {
    char line[128];
    va_list values;
    va_start(values, format);
    int length = vsnprintf(line, sizeof line, format, values);
    va_end(values);
    pthread_mutex_lock(&c->lock);
    if (length < (int)sizeof line) add(queue, line, (size_t)length);
    pthread_mutex_unlock(&c->lock);
}

static void collect(simwatch *c) {
    pthread_mutex_lock(&c->lock);
    if (size(&c->pending) && add(&c->log, c->pending.data + c->pending.start, size(&c->pending))) {
        c->pending.start = c->pending.end = 0;
    }
    unsigned long long lost = c->dropped - c->dropped_told;
    c->dropped_told = c->dropped;
    pthread_mutex_unlock(&c->lock);
    if (lost) say(c, &c->log, "[\"lost\",%llu]\n", lost);
}

static const callback *find(simwatch *c, const char *name, bool is_condition) {
    pthread_mutex_lock(&c->lock);
    const callback *found = c->callbacks;
    while (found && (strcmp(found->name, name) || !found->answer == is_condition)) found = found->next;
    pthread_mutex_unlock(&c->lock);
    if (!found) complain(c, "the script needs a callback that this program has not registered: ", name);
    return found;
}

static bool is(const message *m, const char *kind, int least_count) {
    return m->count >= least_count && !strcmp(m->fields[0], kind);
}

static void handle(simwatch *c, message *m) {
    long long number = m->count > 1 ? strtoll(m->fields[1], NULL, 10) : 0;
    if (is(m, "done", 2)) {
        c->done = number;
    } else if (is(m, "ask", 4) && number == c->asking) {
        const callback *condition = find(c, m->fields[3], true);
        int answer = condition ? condition->answer(condition->context, m->count - 4, m->fields + 4) : -1;
        say(c, &c->log, "[\"answer\",%s,%s]\n", m->fields[2], answer < 0 ? "null" : answer ? "true" : "false");
    } else if (is(m, "act", 3)) {
        snprintf(c->mark, sizeof c->mark, "%s", m->fields[1]);
        *c->due_end = m, c->due_end = &m->next;
        return;
    } else if (is(m, "ack", 2) && c->acknowledged < number && number <= c->sent) {
        pthread_mutex_lock(&c->lock);
        c->log.start += (size_t)(number - c->acknowledged), c->acknowledged = number;
        pthread_mutex_unlock(&c->lock);
    } else if (is(m, "welcome", 4)) {
        long long position = strtoll(m->fields[2], NULL, 10), clock = strtoll(m->fields[3], NULL, 10);
        long long now = micros(CLOCK_REALTIME);
        if (c->acknowledged <= position && position <= end_of_log(c)) {
            c->offset = clock < c->greeted ? clock - c->greeted : clock > now ? clock - now : 0;
            pthread_mutex_lock(&c->lock);
            message *earlier = c->welcome;
            c->welcome = m, m = earlier;
            pthread_mutex_unlock(&c->lock);
            c->sent = position, c->hung = false, c->up = true;
        }
    } else if (is(m, "error", 2)) {
        complain(c, m->fields[1], "");
    }
    free(m);
}

static bool is_temporary(int error) { return error == EAGAIN || error == EWOULDBLOCK || error == EINTR; }

/* Writes and reads once, and says whether anything moved. */
static bool exchange(simwatch *c, int wait_millis) {
    bool moved = false;
    if (c->up && c->sent < end_of_log(c)) {
        size_t left = (size_t)(end_of_log(c) - c->sent);
        ssize_t count = send(c->socket, c->log.data + c->log.end - left, left, MSG_NOSIGNAL);
        if (count > 0) c->sent += count, moved = true;
    }
    struct pollfd ready = {c->socket, c->up && c->sent < end_of_log(c) ? POLLIN | POLLOUT : POLLIN, 0};
    if (poll(&ready, 1, wait_millis) <= 0 || ready.revents == POLLOUT) return moved;
    bytes *input = &c->input;
    bool fits = size(input) < 8 << 20 && reserve(input, READ_SIZE);
    ssize_t count = fits ? recv(c->socket, input->data + input->end, READ_SIZE, 0) : 0;
    if (count <= 0) {
        if (count == 0 || !is_temporary(errno)) disconnect(c);
        return moved;
    }
    input->end += (size_t)count;
    for (char *line, *end; (end = memchr(line = input->data + input->start, '\n', size(input))); moved = true) {
        input->start += (size_t)(end + 1 - line);
        message *parsed = parse(line, (size_t)(end - line));
        if (parsed) handle(c, parsed);
    }
    return moved;
}

/* Until `*counter` reaches `goal`; with no counter, until the monitor's welcome. */
static bool exchange_until(simwatch *c, const long long *counter, long long goal) {
    for (long long moved_at = micros(CLOCK_MONOTONIC); counter ? *counter < goal : !c->up;) {
        if (c->socket < 0) return false;
        if (exchange(c, IDLE_MILLIS)) moved_at = micros(CLOCK_MONOTONIC);
        else if (micros(CLOCK_MONOTONIC) - moved_at > c->timeout_micros) c->hung = true, disconnect(c);
    }
    return true;
}

static void dial(simwatch *c, const struct sockaddr *target, socklen_t length) {
    if ((c->socket = socket(target->sa_family, SOCK_STREAM, 0)) < 0) return;
    fcntl(c->socket, F_SETFD, FD_CLOEXEC);
    fcntl(c->socket, F_SETFL, O_NONBLOCK);
    if (target->sa_family != AF_UNIX) setsockopt(c->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct pollfd ready = {c->socket, POLLOUT, 0};
    if (connect(c->socket, target, length) == 0 || errno == EINPROGRESS) {
        c->hung = poll(&ready, 1, (int)(c->timeout_micros / 1000)) == 0;
    }
    if (ready.revents != POLLOUT) disconnect(c);
}

static void connect_to_monitor(simwatch *c) {
    const char *colon = strrchr(c->address, ':');
    if (!strncmp(c->address, "unix:", 5)) {
        struct sockaddr_un target = {.sun_family = AF_UNIX};
        if (strlen(c->address + 5) >= sizeof target.sun_path) return;
        strcpy(target.sun_path, c->address + 5);
        dial(c, (struct sockaddr *)&target, sizeof target);
    } else if (colon) {
        char host[256];
        int bracket = c->address[0] == '[';
        snprintf(host, sizeof host, "%.*s", (int)(colon - c->address) - 2 * bracket, c->address + bracket);
        struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM};
        if (getaddrinfo(host, colon + 1, &hints, &found)) return;
        for (struct addrinfo *one = found; one && c->socket < 0; one = one->ai_next) {
            dial(c, one->ai_addr, one->ai_addrlen);
        }
        freeaddrinfo(found);
    }
    if (c->socket < 0) return;
    bytes hello = {0};
    put_word(&hello, "[\"hello\",1,"), put_text(&hello, c->token);
    put_word(&hello, ","), put_text(&hello, c->id);
    put_word(&hello, ","), put_integer(&hello, c->acknowledged);
    put_word(&hello, ","), put_text(&hello, c->mark), put_word(&hello, "]\n");
    c->greeted = micros(CLOCK_REALTIME);
    if (hello.broken || send(c->socket, hello.data, hello.end, MSG_NOSIGNAL) < 0) disconnect(c);
    release(&hello);
    exchange_until(c, NULL, 0);
}

/* Actions are taken on the wire, so that no other thread gets an event's, and run off it. */
static void leave_wire_and_perform(simwatch *c) {
    message *act = c->due;
    c->due = NULL, c->due_end = &c->due;
    leave_wire(c);
    for (message *next; act; act = next) {
        next = act->next;
        const callback *action = find(c, act->fields[2], false);
        if (action) action->perform(action->context, act->count - 3, act->fields + 3);
        say(c, &c->pending, "[\"did\",\"%s\",%s]\n", act->fields[1], action ? "true" : "false");
        pthread_cond_signal(&c->wake);
        free(act);
    }
}

static bool settle(simwatch *c, const char *request) {
    if (!c->up || !take_wire(c)) return false;
    bool settled = c->up;
    if (settled) {
        collect(c);
        say(c, &c->log, "[\"%s\"]\n", request);
        settled = exchange_until(c, &c->acknowledged, end_of_log(c));
    }
    leave_wire(c);
    return settled;
}

static void *run_sender(void *client) {
    simwatch *c = client;
    for (bool is_behind = false; !c->closed;) {
        struct timespec deadline = after(IDLE_MILLIS * 1000);
        pthread_mutex_lock(&c->lock);
        if (!is_behind && !size(&c->pending) && !c->closed) pthread_cond_timedwait(&c->wake, &c->lock, &deadline);
        pthread_mutex_unlock(&c->lock);
        poll(NULL, 0, c->up ? GATHER_MILLIS : IDLE_MILLIS);
        if (c->closed || !take_wire(c)) continue;
        if (!c->up && !c->closed) connect_to_monitor(c);
        if (c->up) collect(c), exchange(c, 0);
        is_behind = c->up && c->sent < end_of_log(c);
        leave_wire_and_perform(c);
    }
    return NULL;
}

/* Starting and ending */

/* Gives the client a stream of its own. */
static void reset(simwatch *c) {
    pthread_mutex_init(&c->lock, NULL);
    pthread_cond_init(&c->wake, NULL);
    pthread_cond_init(&c->wire_free, NULL);
    disconnect(c);
    c->pending = c->log = c->input = (bytes){0};
    c->dropped = c->dropped_told = 0, c->acknowledged = c->sent = c->done = c->asking = 0;
    c->due = NULL, c->due_end = &c->due, c->mark[0] = 0;
    c->wire_taken = c->hung = false, c->has_sender = false;
}

/* Connects and starts the sender, unless that has been done. */
static bool start(simwatch *c) {
    if (c->has_sender || !take_wire(c)) return c->has_sender;
    if (!c->has_sender) {
        unsigned long long noise = (unsigned long long)(size_t)c;
        int source = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
        if (source < 0 || read(source, &noise, sizeof noise) < 0) noise ^= (unsigned long long)getpid() << 40;
        if (source >= 0) close(source);
        if (c->socket < 0) {
            snprintf(c->id, sizeof c->id, "%016llx%llx", noise, (unsigned long long)micros(CLOCK_REALTIME));
            connect_to_monitor(c);
        }
        /* The program's signals are for its own threads. */
        sigset_t all, before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        c->has_sender = pthread_create(&c->sender, NULL, run_sender, c) == 0;
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    leave_wire(c);
    return c->has_sender;
}

static void finish(simwatch *c) {
    if (atomic_exchange(&c->closed, true) || !c->has_sender) return;
    pthread_cond_signal(&c->wake);
    /* The sender may still be connecting, or the connection may be to a monitor that has restarted. */
    for (int attempt = 0; attempt < CLOSING_ATTEMPTS; attempt++) {
        if (!take_wire(c)) continue;
        if (!c->up && !c->hung) connect_to_monitor(c);
        bool is_reachable = c->up;
        leave_wire_and_perform(c);
        if (!is_reachable || settle(c, "bye")) break;
    }
    if (take_wire(c)) disconnect(c), leave_wire(c);
    unsigned long long count = simwatch_unchecked(c);
    if (count) fprintf(stderr, "simwatch: %llu events could not be checked by the monitor at %s\n", count, c->address);
}

static void lock_clients(void) { pthread_mutex_lock(&clients_lock); }

static void unlock_clients(void) { pthread_mutex_unlock(&clients_lock); }

static void finish_all(void) {
    lock_clients();
    for (simwatch *c = clients; c; c = c->next) finish(c);
    unlock_clients();
}

/* The child of a fork has no sender, and must not speak on its parent's stream. */
static void reset_all(void) {
    for (simwatch *c = clients; c; c = c->next) reset(c);
    unlock_clients();
}

static void install_handlers(void) {
    atexit(finish_all);
    pthread_atfork(lock_clients, unlock_clients, reset_all);
}

static char *setting(const char *given, const char *variable, const char *otherwise) {
    const char *value = given ? given : getenv(variable);
    return strdup(value && *value ? value : otherwise);
}

simwatch *simwatch_open(const simwatch_options *options) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
    simwatch_options chosen = options ? *options : (simwatch_options){0};
    simwatch *c = calloc(1, sizeof *c);
    if (!c) return NULL;
    c->address = setting(chosen.address, "SIMWATCH_ADDRESS", "127.0.0.1:7649");
    c->token = setting(chosen.token, "SIMWATCH_TOKEN", "");
    c->timeout_micros = (long long)((chosen.timeout > 0 ? chosen.timeout : 2) * 1e6);
    c->capacity = chosen.capacity ? chosen.capacity : (size_t)64 << 20;
    c->socket = -1;
    reset(c);
    lock_clients();
    c->next = clients, clients = c;
    unlock_clients();
    if (c->address && c->token && start(c)) return c;
    simwatch_close(c);
    return NULL;
}

unsigned long long simwatch_close(simwatch *c) {
    if (!c) return 0;
    lock_clients();
    simwatch **link = &clients;
    while (*link != c) link = &(*link)->next;
    *link = c->next;
    unlock_clients();
    finish(c);
    if (c->has_sender) pthread_join(c->sender, NULL);
    disconnect(c);
    unsigned long long count = simwatch_unchecked(c);
    for (callback *next; c->callbacks; c->callbacks = next) next = c->callbacks->next, free(c->callbacks);
    for (message *next; c->due; c->due = next) next = c->due->next, free(c->due);
    release(&c->pending), release(&c->log), release(&c->input);
    pthread_cond_destroy(&c->wake), pthread_cond_destroy(&c->wire_free), pthread_mutex_destroy(&c->lock);
    free(c->welcome), free(c->address), free(c->token), free(c);
    return count;
}

/* Events */

static void add_callback(simwatch *c, const char *name, simwatch_answer answer, simwatch_perform perform, void *context) {
    callback *entry = c && (answer || perform) ? malloc(sizeof *entry + strlen(name) + 1) : NULL;
    if (!entry) return;
    entry->answer = answer, entry->perform = perform, entry->context = context;
    strcpy(entry->name, name);
    pthread_mutex_lock(&c->lock);
    entry->next = c->callbacks, c->callbacks = entry;
    pthread_mutex_unlock(&c->lock);
}

void simwatch_condition(simwatch *c, const char *name, simwatch_answer answer, void *context) {
    add_callback(c, name, answer, NULL, context);
}

void simwatch_action(simwatch *c, const char *name, simwatch_perform perform, void *context) {
    add_callback(c, name, NULL, perform, context);
}

static const char WAIT[] = "[\"wait\",";

/* Sends an event and serves it until the monitor is done. False if it was not sent. */
static bool await_event(simwatch *c, const bytes *line) {
    if (!c->up || !take_wire(c)) return false;
    collect(c);
    pthread_mutex_lock(&c->lock);
    bool is_sent = c->up && reserve(&c->log, sizeof WAIT + line->end);
    if (is_sent) put_word(&c->log, WAIT), put(&c->log, line->data + 1, line->end - 1);
    pthread_mutex_unlock(&c->lock);
    if (is_sent) exchange_until(c, &c->done, c->asking = end_of_log(c));
    c->asking = 0;
    leave_wire_and_perform(c);
    return is_sent;
}

/* Called under the lock, as is `queued`. */
static bool is_awaited(const simwatch *c, const char *name) {
    for (int at = 4; name && c->welcome && at < c->welcome->count; at++) {
        if (!strcmp(c->welcome->fields[at], name)) return true;
    }
    return false;
}

static size_t queued(const simwatch *c) { return size(&c->pending) + size(&c->log); }

static void offer(simwatch *c, const bytes *line, const char *name) {
    bool fits = !line->broken && !c->closed && start(c);
    if (c->closed) complain(c, "events after the client was closed are not checked", "");
    pthread_mutex_lock(&c->lock);
    if (fits && queued(c) > c->capacity) {
        pthread_mutex_unlock(&c->lock);
        fits = settle(c, "sync");
        pthread_mutex_lock(&c->lock);
        /* A condition's own events cannot wait for the wire, and may overdraw. */
        fits |= c->up && queued(c) / 2 < c->capacity;
    }
    if (fits && is_awaited(c, name)) {
        pthread_mutex_unlock(&c->lock);
        if (await_event(c, line)) return;
        pthread_mutex_lock(&c->lock);
    }
    if (!size(&c->pending)) pthread_cond_signal(&c->wake);
    if (!fits || !add(&c->pending, line->data, line->end)) c->dropped++;
    pthread_mutex_unlock(&c->lock);
}

static void send_line(simwatch *c, const double *time, bool is_event, const char *name, const char *types, va_list values) {
    if (!c) return;
    int callers_errno = errno;
    char space[256];
    bytes line = {.data = space, .room = sizeof space, .borrowed = true};
    put_word(&line, is_event ? "[" : "{\"time\":");
    if (time) put_real(&line, *time);
    else put_integer(&line, micros(CLOCK_REALTIME) + c->offset), put_word(&line, "e-6");
    if (is_event) put_word(&line, ","), put_text(&line, name);
    put_values(&line, types, !is_event, values);
    put_word(&line, is_event ? "]\n" : "}\n");
    if (line.broken) complain(c, "an event was dropped, for lack of memory or an unknown letter in: ", types ? types : "");
    offer(c, &line, name);
    release(&line);
    errno = callers_errno;
}

#define SEND_LINE(time, is_event, name)                \
    va_list values;                                    \
    va_start(values, types);                           \
    send_line(c, time, is_event, name, types, values); \
    va_end(values)

void simwatch_event(simwatch *c, const char *name, const char *types, ...) { SEND_LINE(NULL, true, name); }

void simwatch_event_at(simwatch *c, double time, const char *name, const char *types, ...) { SEND_LINE(&time, true, name); }

void simwatch_sample(simwatch *c, const char *types, ...) { SEND_LINE(NULL, false, NULL); }

void simwatch_sample_at(simwatch *c, double time, const char *types, ...) { SEND_LINE(&time, false, NULL); }

void simwatch_end(simwatch *c, const char *id) {
    if (!c || c->closed) return;
    bytes line = {0};
    put_word(&line, "[\"end\","), put_text(&line, id), put_word(&line, "]\n");
    offer(c, &line, NULL);
    release(&line);
}

int simwatch_flush(simwatch *c) { return c && start(c) && settle(c, "sync"); }

/* How many lines are events or samples, as opposed to the protocol's own. */
static unsigned long long count_events(const bytes *b) {
    unsigned long long count = 0;
    for (size_t at = b->start; at < b->end; at++) {
        count += b->data[at] == '{' || b->data[at + 1] != '"' || b->data[at + 2] == 'w';
        while (b->data[at] != '\n') at++;
    }
    return count;
}

unsigned long long simwatch_unchecked(simwatch *c) {
    if (!c) return 0;
    pthread_mutex_lock(&c->lock);
    unsigned long long count = c->dropped + count_events(&c->log) + count_events(&c->pending);
    pthread_mutex_unlock(&c->lock);
    return count;
}
