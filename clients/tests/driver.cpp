// Does with the C client what each line of its input says; harness.py lists the commands.
// It is C++, which shows that the header serves both languages.
#include <simwatch_client.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <iostream>
#include <iterator>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

static simwatch *client;

static int barred(void *, int, const char *const *values) {
    std::string name = values[0];
    if (name == "slow") usleep(600000);
    return name == "throw" ? -1 : name.rfind("bad", 0) == 0;
}

static void kick(void *, int, const char *const *values) {
    std::string hex;
    for (unsigned char byte : std::string(values[0])) hex += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
    printf("kick %s\n", hex.c_str());
    simwatch_event(client, "kicked", "");
}

static void burst(int count) {
    std::vector<std::string> users;
    for (int number = 0; number < 10000; number++) users.push_back("u" + std::to_string(number));
    for (int number = 0; number < count; number++) simwatch_event(client, "transaction", "sb", users[number % 10000].c_str(), 1);
}

static long long obey(std::vector<std::string> words) {
    std::string command = words[0], types(words.size(), 's');
    words.resize(5);
    if (command == "at") {
        simwatch_event_at(client, stod(words[1]), words[2].c_str(), &types[3], words[3].c_str(), words[4].c_str());
    } else if (command == "event") {
        std::string text;
        for (size_t at = 0; at < words[2].size(); at += 2) text += char(stoi(words[2].substr(at, 2), nullptr, 16));
        simwatch_event(client, words[1].c_str(), &types[2], text.c_str());
    } else if (command == "typed") {
        simwatch_event(client, "typed", "ifb", -9007199254740993LL, 0.1 + 0.2, false);
    } else if (command == "sample") {
        simwatch_sample_at(client, stod(words[1]), "f", "speed", stod(words[2]));
    } else if (command == "burst") {
        std::vector<std::thread> threads;
        for (int count = stoi(words[1]); count > 0; count--) threads.emplace_back(burst, stoi(words[2]));
        for (auto &thread : threads) thread.join();
    } else if (command == "ask") {
        std::vector<long long> took(stoi(words[1]));
        for (auto &nanos : took) {
            auto start = std::chrono::steady_clock::now();
            simwatch_event(client, "open", "s", "u1");
            nanos = std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
        }
        std::sort(took.begin(), took.end());
        return took[took.size() / 2];
    } else if (command == "object") {
        for (int times = 0; times < 2; times++) simwatch_event(client, "open", "s", "bad object");
        simwatch_end(client, "bad object");
    } else if (command == "fork") {
        if (fork() == 0) {
            burst(stoi(words[1]));
            simwatch_close(client);
            _exit(0);
        }
        wait(nullptr);
    } else if (command == "sleep") {
        usleep(useconds_t(stod(words[1]) * 1e6));
    } else if (command == "flush") {
        return simwatch_flush(client);
    } else if (command == "unchecked") {
        return (long long)simwatch_unchecked(client);
    }
    return 0;
}

int main(int, char **arguments) {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    simwatch_options options = {nullptr, nullptr, std::stod(arguments[1]), std::stoul(arguments[2])};
    client = simwatch_open(&options);
    simwatch_condition(client, "barred", barred, nullptr);
    simwatch_action(client, "kick", kick, nullptr);
    for (std::string line; getline(std::cin, line);) {
        std::istringstream words(line);
        printf("ok %lld\n", obey({std::istream_iterator<std::string>(words), {}}));
    }
}
