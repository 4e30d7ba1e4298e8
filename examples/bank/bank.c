/* A bank that tells its monitor by hand what it does. Its argument is how many seconds Bob idles. */
#define _POSIX_C_SOURCE 200809L

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "simwatch_client.h"

enum { USERS = 11 };

typedef struct {
    char name[16]; /* also the id of the object */
    bool may_add_accounts;
    atomic_bool is_logged_in;
    int balance, accounts;
} user;

static user users[USERS];
static simwatch *monitor;

static void log_in(user *u) {
    simwatch_event(monitor, "login", "ss", u->name, u->name);
    u->is_logged_in = true;
}

static void log_out(user *u) {
    simwatch_event(monitor, "logout", "s", u->name);
    u->is_logged_in = false;
}

static bool transfer(user *u, int amount) {
    bool ok = u->is_logged_in && amount <= u->balance;
    if (ok) u->balance -= amount;
    simwatch_event(monitor, "transaction", "sb", u->name, ok);
    return ok;
}

static void add_account(user *u) {
    simwatch_event(monitor, "addAccount", "ss", u->name, u->name);
    u->accounts++;
}

static user *find(const char *name) {
    for (user *u = users; u < users + USERS; u++) {
        if (strcmp(u->name, name) == 0) return u;
    }
    return NULL;
}

static int cannot_add_accounts(void *context, int count, const char *const *values) {
    (void)context;
    user *u = count == 1 ? find(values[0]) : NULL;
    return u ? !u->may_add_accounts : -1;
}

static void force_logout(void *context, int count, const char *const *values) {
    (void)context;
    user *u = count == 1 ? find(values[0]) : NULL;
    if (u) log_out(u);
}

int main(int count, char **arguments) {
    user *ann = &users[0], *bob = &users[1];
    for (int at = 0; at < USERS; at++) {
        snprintf(users[at].name, sizeof users[at].name, "guest%d", at - 1);
        users[at].may_add_accounts = &users[at] != bob;
        users[at].balance = 100;
    }
    strcpy(ann->name, "ann");
    strcpy(bob->name, "bob");

    monitor = simwatch_open(NULL);
    simwatch_condition(monitor, "cannotAddAccounts", cannot_add_accounts, NULL);
    simwatch_action(monitor, "forceLogout", force_logout, NULL);

    for (int at = 0; at < USERS; at++) log_in(&users[at]);
    for (int at = 2; at < USERS; at++) log_out(&users[at]);

    transfer(ann, 10);
    for (int tries = 0; tries < 4; tries++) transfer(ann, 500);
    for (int added = 0; added < 6; added++) add_account(ann);
    log_out(ann);

    add_account(bob);
    sleep(count > 1 ? (unsigned)atoi(arguments[1]) : 0);
    puts(transfer(bob, 10) ? "bob paid" : "bob was logged out");

    for (int at = 0; at < USERS; at++) simwatch_end(monitor, users[at].name);
    simwatch_close(monitor);
    return 0;
}
