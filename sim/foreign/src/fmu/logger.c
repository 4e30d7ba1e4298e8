/* FMI 2's logger is variadic. This formats its message, and hands it to Rust. */

#include <stdarg.h>
#include <stdio.h>

void simwatch_fmu_log(unsigned status, const char *message);

void simwatch_fmi2_logger(void *environment, const char *instance, unsigned status,
                          const char *category, const char *format, ...) {
    (void)environment, (void)instance, (void)category;
    if (status == 0 || format == NULL) {
        return;
    }
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    simwatch_fmu_log(status, message);
}
