/* Small FMUs for tests. Build with -DFMI=2 or -DFMI=3; the token picks the model. They refuse any
 * call that the standard's state machine forbids. With -DSINGLE, the state is in globals. */

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum status { OK, WARNING, DISCARD, ERROR, FATAL };
enum mode { INSTANTIATED = 1, INITIALIZING = 2, STEPPING = 4, INPUTS_SET = 8, OVER = 16 };
enum trouble { NONE, STEP_ERROR, STEP_FATAL, ENDS, GIVES_NAN, WARNS, STEP_DISCARD, PRINTS };

/* The value references. Those of the echo are its inputs from 0, and its outputs from ECHOED. */
enum tank { AREA = 1, FAIL_AT, TROUBLE, INFLOW, LEVEL, OUTFLOW, FULL, STEPS, BAND, DRAIN };
enum pi { GAIN = 1, RESET, BIAS, TARGET, MEASURED, COMMAND, INTEGRAL };
enum echo { ENUMERATION = 12, MATRIX, ECHOED = 20, ELEMENTS = 6 };

typedef void Logger2(void *, const char *, int, const char *, const char *, ...);
typedef void Logger3(void *, int, const char *, const char *);

struct unit {
    char model;
    enum mode mode;
    double time;
    long double values[2 * ECHOED][ELEMENTS];
    void *logger, *environment;
};

#define VALUE(reference) (unit->values[reference][0])

static int complain(struct unit *unit, int status, const char *what, double number) {
#if FMI == 2
    ((Logger2 *)unit->logger)(unit->environment, "unit", status, "logStatusError", "%s %g", what, number);
#else
    char text[200];
    snprintf(text, sizeof text, "%s %g", what, number);
    ((Logger3 *)unit->logger)(unit->environment, status, "logStatusError", text);
#endif
    return status;
}

#define ALLOWED(modes)                                                                             \
    if (!(unit->mode & (modes))) return complain(unit, ERROR, "a forbidden call in mode", unit->mode)

static void derive(struct unit *unit) {
    if (unit->model == 't') {
        VALUE(OUTFLOW) = (double)VALUE(DRAIN) * (double)VALUE(LEVEL);
        VALUE(FULL) = VALUE(LEVEL) > 1.5;
        VALUE(BAND) = VALUE(LEVEL) > 1.5 ? 30 : VALUE(LEVEL) > 0.5 ? 20 : 10;
    } else if (unit->model == 'p') {
        double error = VALUE(TARGET) - VALUE(MEASURED);
        VALUE(COMMAND) = (double)VALUE(BIAS) + (double)VALUE(GAIN) * error + (double)VALUE(INTEGRAL);
    } else {
        memcpy(unit->values[ECHOED], unit->values[0], sizeof unit->values / 2);
    }
}

static struct unit *create(const char *token, const char *resources, void *logger, void *environment) {
#ifdef SINGLE
    static struct unit only;
    struct unit *unit = only.model ? NULL : &only;
#else
    struct unit *unit = calloc(1, sizeof *unit);
#endif
    if (unit == NULL) return NULL;
    *unit = (struct unit){token[0], INSTANTIATED, .logger = logger, .environment = environment};
    if (unit->model == 't') {
        char path[1000];
        double drain = 0;
        snprintf(path, sizeof path, "%sdrain.txt", resources);
        FILE *file = fopen(path, "r");
        if (file == NULL || fscanf(file, "%lf", &drain) != 1) {
            complain(unit, ERROR, "drain.txt is missing, of files", 1);
            return NULL;
        }
        fclose(file);
        VALUE(DRAIN) = drain, VALUE(AREA) = 2, VALUE(LEVEL) = 1;
    } else if (unit->model == 'p') {
        VALUE(GAIN) = 2, VALUE(RESET) = 1;
    } else {
        VALUE(ENUMERATION) = 1;
        for (int at = 0; at < ELEMENTS; at++) unit->values[MATRIX][at] = at + 1;
    }
    return unit;
}

static void destroy(struct unit *unit) {
    if (unit->mode == 0) abort();
#ifndef SINGLE
    free(unit);
#endif
}

static int enter(struct unit *unit, enum mode from, enum mode to) {
    ALLOWED(from);
    if (to == STEPPING && unit->model == 't' && VALUE(AREA) == 0) {
        return complain(unit, ERROR, "the area cannot be", 0);
    }
    derive(unit);
    unit->mode = to;
    return OK;
}

static int step(struct unit *unit, double from, double length, bool *has_ended) {
    ALLOWED(STEPPING | INPUTS_SET);
    if (fabs(from - unit->time) > 1e-9) return complain(unit, ERROR, "a step from", from);
    int trouble = unit->model == 't' && from + length / 2 > VALUE(FAIL_AT) ? VALUE(TROUBLE) : NONE;
    if (unit->model == 't' && VALUE(TROUBLE) == PRINTS) {
        printf("printed | at step %d\n", (int)VALUE(STEPS));
        if (trouble == PRINTS) return ERROR;
    }
    if (trouble == STEP_ERROR || trouble == STEP_FATAL || trouble == STEP_DISCARD) {
        unit->mode = trouble == STEP_FATAL ? 0 : OVER;
        int status = trouble == STEP_ERROR ? ERROR : trouble == STEP_FATAL ? FATAL : DISCARD;
        return complain(unit, status, "the pipe burst at step", VALUE(STEPS));
    }
    if (unit->model == 't') {
        double rise = ((double)VALUE(INFLOW) - (double)VALUE(OUTFLOW)) / (double)VALUE(AREA);
        VALUE(LEVEL) = trouble == GIVES_NAN ? NAN : (double)VALUE(LEVEL) + length * rise;
        VALUE(STEPS)++;
    } else if (unit->model == 'p') {
        double error = VALUE(TARGET) - VALUE(MEASURED);
        VALUE(INTEGRAL) = (double)VALUE(INTEGRAL) + length * (double)VALUE(RESET) * error;
    }
    derive(unit);
    unit->time = from + length, unit->mode = STEPPING, *has_ended = trouble == ENDS;
    return trouble == WARNS ? complain(unit, WARNING, "the pipe creaks at step", VALUE(STEPS)) : OK;
}

/* FMI 2 has no `length` to check. */
#define ACCESS(name, modes, after, assign, ...)                                                    \
    int name(struct unit *unit, const unsigned references[], size_t count, __VA_ARGS__) {          \
        ALLOWED(modes);                                                                            \
        if (unit->mode == INITIALIZING) derive(unit);                                              \
        size_t at = 0;                                                                             \
        for (size_t index = 0; index < count; index++) {                                           \
            unsigned reference = references[index];                                                \
            int size = unit->model == 'e' && reference % ECHOED == MATRIX ? ELEMENTS : 1;          \
            for (long double *own = unit->values[reference]; size--; own++, at++) assign;          \
        }                                                                                          \
        if (unit->mode == STEPPING) unit->mode = after;                                            \
        return FMI == 2 || at == LENGTH ? OK : complain(unit, ERROR, "values needed:", at);        \
    }
#define GET(name, ...) ACCESS(name, INITIALIZING | STEPPING, STEPPING, values[at] = *own, __VA_ARGS__)
#define SET(name, ...) ACCESS(name, ~OVER, INPUTS_SET, *own = values[at], __VA_ARGS__)

#if FMI == 2
#define LENGTH 0
#define TYPE(name, type) GET(fmi2Get##name, type values[]) SET(fmi2Set##name, const type values[])
TYPE(Real, double) TYPE(Integer, int) TYPE(Boolean, int)

void *fmi2Instantiate(const char *name, int kind, const char *token, const char *uri, void **callbacks) {
    char path[1000], *end = path;
    for (uri += strlen("file://"); *uri; uri += *uri == '%' ? 3 : 1) {
        unsigned byte = (unsigned char)*uri;
        sscanf(uri, "%%%2x", &byte);
        *end++ = byte;
    }
    strcpy(end, "/");
    return kind == 1 && *name ? create(token, path, callbacks[0], callbacks[4]) : NULL;
}
int fmi2SetupExperiment(struct unit *unit, int has_tolerance, double tolerance, double start) {
    unit->time = start;
    return enter(unit, INSTANTIATED, INSTANTIATED);
}
int fmi2EnterInitializationMode(struct unit *unit) { return enter(unit, INSTANTIATED, INITIALIZING); }
int fmi2ExitInitializationMode(struct unit *unit) { return enter(unit, INITIALIZING, STEPPING); }
int fmi2DoStep(struct unit *unit, double from, double length) {
    bool has_ended = false;
    int status = step(unit, from, length, &has_ended);
    return has_ended ? DISCARD : status;
}
int fmi2GetBooleanStatus(struct unit *unit, int kind, int *has_ended) {
    *has_ended = VALUE(TROUBLE) == ENDS;
    return kind == 3 ? OK : DISCARD;
}
int fmi2Terminate(struct unit *unit) { return enter(unit, STEPPING | INPUTS_SET, OVER); }
void fmi2FreeInstance(struct unit *unit) { destroy(unit); }
#else
#define LENGTH length
#define TYPE(name, type)                                                                           \
    GET(fmi3Get##name, type values[], size_t length)                                               \
    SET(fmi3Set##name, const type values[], size_t length)
TYPE(Float32, float) TYPE(Float64, double) TYPE(Boolean, bool)
TYPE(Int8, int8_t) TYPE(Int16, int16_t) TYPE(Int32, int32_t) TYPE(Int64, int64_t)
TYPE(UInt8, uint8_t) TYPE(UInt16, uint16_t) TYPE(UInt32, uint32_t) TYPE(UInt64, uint64_t)

void *fmi3InstantiateCoSimulation(const char *name, const char *token, const char *resources,
                                  bool is_visible, bool logs, bool uses_events, bool returns_early,
                                  const unsigned *intermediates, size_t count, void *environment,
                                  void *logger) {
    return *name && !uses_events ? create(token, resources, logger, environment) : NULL;
}
int fmi3EnterInitializationMode(struct unit *unit, bool has_tolerance, double tolerance, double start) {
    unit->time = start;
    return enter(unit, INSTANTIATED, INITIALIZING);
}
int fmi3ExitInitializationMode(struct unit *unit) { return enter(unit, INITIALIZING, STEPPING); }
int fmi3DoStep(struct unit *unit, double from, double length, bool goes_on, bool *has_event,
               bool *has_ended, bool *is_early, double *reached) {
    *has_event = *is_early = false, *reached = from + length;
    return step(unit, from, length, has_ended);
}
int fmi3Terminate(struct unit *unit) { return enter(unit, STEPPING | INPUTS_SET, OVER); }
void fmi3FreeInstance(struct unit *unit) { destroy(unit); }
#endif
