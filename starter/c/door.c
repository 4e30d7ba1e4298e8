/* One leaf of one of the car's doors. Both leaves heed both leaves' sensors, to stay in step. */

#include <stdbool.h>
#include <stdlib.h>

#include "simwatch.h"

#define MAX_FLOORS 64
/* In tenths of a pound. */
#define WEIGHT_LIMIT 14000

enum state { CLOSED, OPENING, OPEN, CLOSING, NUDGING, STATE_COUNT };

struct door {
    sw_signal closed[2], opened[2], reversing[2], at_floor[MAX_FLOORS + 1];
    sw_signal next_floor, next_hallways, dwell, speed, weight;
    sw_signal motor, motor_message;
    int commands[STATE_COUNT], own_hallway, both_hallways;
    double most_reversals;

    enum state state;
    sw_time open_until;
    int reversals;
    /* The floor of this stop, if people may have come in by this door during it; or else 0. */
    int used_at;
};

static void *create(sw_place *place) {
    static const char *const sides[] = {"left", "right"};
    static const char *const commands[] = {"Stop", "Open", "Stop", "Close", "Nudge"};
    const char *hallway = sw_key(place, 0), *side = sw_key(place, 1);
    struct door *door = (struct door *)calloc(1, sizeof *door);
    if (door == NULL) {
        sw_refuse(place, "there is no memory");
        return NULL;
    }

    for (int leaf = 0; leaf < 2; leaf++) {
        const char *name = sides[leaf];
        door->closed[leaf] = sw_input(place, "can.door_closed.%s.%s.closed", hallway, name);
        door->opened[leaf] = sw_input(place, "can.door_opened.%s.%s.open", hallway, name);
        door->reversing[leaf] = sw_input(place, "can.door_reversal.%s.%s.reversing", hallway, name);
    }
    /* Where there is no landing, the signal stays all zeros and reads as false. */
    for (int floor = 1; floor <= MAX_FLOORS; floor++) {
        if (sw_has_input(place, "can.at_floor.%d.%s.value", floor, hallway)) {
            door->at_floor[floor] = sw_input(place, "can.at_floor.%d.%s.value", floor, hallway);
        }
    }
    door->next_floor = sw_input(place, "desired_floor.floor");
    door->next_hallways = sw_input(place, "desired_floor.hallways");
    door->dwell = sw_input(place, "desired_dwell.%s.dwell", hallway);
    door->speed = sw_input(place, "can.drive_speed.speed");
    door->weight = sw_input(place, "can.car_weight.weight");
    door->motor = sw_output(place, "door_motor.%s.%s.command", hallway, side);
    door->motor_message = sw_output(place, "can.door_motor.%s.%s.command", hallway, side);

    for (int state = 0; state < STATE_COUNT; state++) {
        door->commands[state] = sw_variant(place, door->motor, commands[state]);
    }
    door->own_hallway = sw_variant(place, door->next_hallways, hallway);
    door->both_hallways = sw_variant(place, door->next_hallways, "Both");
    door->most_reversals = sw_parameter(place, "reversals_before_nudging", 3);
    door->used_at = 1;
    return door;
}

static bool both(sw_io *io, const sw_signal leaves[2]) {
    return sw_read_int(io, leaves[0]) && sw_read_int(io, leaves[1]);
}

static bool either(sw_io *io, const sw_signal leaves[2]) {
    return sw_read_int(io, leaves[0]) || sw_read_int(io, leaves[1]);
}

static bool is_overweight(const struct door *door, sw_io *io) {
    return sw_read_int(io, door->weight) > WEIGHT_LIMIT;
}

static bool should_open(struct door *door, sw_io *io) {
    int floor = (int)sw_read_int(io, door->next_floor);
    int hallways = (int)sw_read_int(io, door->next_hallways);
    if (door->used_at != floor) {
        door->used_at = 0;
    }
    /* The last one in leaves an overloaded car by the door that they came in by. */
    bool is_wanted = hallways == door->own_hallway || hallways == door->both_hallways ||
                     (door->used_at != 0 && is_overweight(door, io));
    bool opens = is_wanted && floor <= MAX_FLOORS && sw_read_int(io, door->at_floor[floor]) &&
                 sw_read(io, door->speed) == 0;
    if (opens) {
        door->used_at = floor;
    }
    return opens;
}

static enum state next_state(struct door *door, sw_io *io) {
    switch (door->state) {
    case CLOSED:
        return should_open(door, io) ? OPENING : CLOSED;
    case OPENING:
        if (!both(io, door->opened)) {
            return OPENING;
        }
        door->open_until = sw_now(io) + sw_read_int(io, door->dwell);
        return OPEN;
    case OPEN:
        if (sw_now(io) < door->open_until || is_overweight(door, io)) {
            return OPEN;
        }
        return door->reversals < door->most_reversals ? CLOSING : NUDGING;
    default:
        if (door->state == CLOSING && either(io, door->reversing)) {
            door->reversals++;
            return OPENING;
        }
        if (is_overweight(door, io)) {
            return OPENING;
        }
        if (!both(io, door->closed)) {
            return door->state;
        }
        door->reversals = 0;
        return CLOSED;
    }
}

static void step(void *state, sw_io *io) {
    struct door *door = (struct door *)state;
    enum state before = door->state;
    door->state = next_state(door, io);
    sw_write(io, door->motor, door->commands[door->state]);
    sw_write(io, door->motor_message, door->commands[door->state]);

    /* This only saves time. */
    if (door->state != before) {
        return;
    }
    if (door->state == OPEN && door->open_until > sw_now(io)) {
        sw_sleep_until(io, door->open_until);
    } else {
        sw_sleep(io);
    }
}

SW_CONTROLLER("door_control", create, step, free)
