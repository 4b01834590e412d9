/* Calls the function under each floating-point mode, on glibc. It fails unless every call gives the same
 * bits and leaves every thread as it was. */

#ifdef _OPENMP
#include <omp.h>
#define ON_EVERY_THREAD _Pragma("omp parallel")
#else
#define ON_EVERY_THREAD
#define omp_get_thread_num() 0
#endif

#if defined(__x86_64__)
#define CONTROL_REGISTER __mxcsr
#define FLUSH_BITS 0x8040
#elif defined(__aarch64__)
#define CONTROL_REGISTER __fpcr
#define FLUSH_BITS 0x1000000
#endif

enum mode { UPWARD, DOWNWARD, TOWARD_ZERO, FLUSH, TRAPS, RAISED_FLAGS, DEFAULT, MODES };

static void enter(int mode) {
    fenv_t environment;
    fesetenv(FE_DFL_ENV);
    if (mode == UPWARD) fesetround(FE_UPWARD);
    if (mode == DOWNWARD) fesetround(FE_DOWNWARD);
    if (mode == TOWARD_ZERO) fesetround(FE_TOWARDZERO);
    if (mode == TRAPS) feenableexcept(FE_ALL_EXCEPT);
    if (mode == RAISED_FLAGS) feraiseexcept(FE_OVERFLOW | FE_INVALID);
    if (mode == FLUSH) {
        fegetenv(&environment);
        environment.CONTROL_REGISTER |= FLUSH_BITS;
        fesetenv(&environment);
    }
}

typedef struct {
    int rounding, traps, flags;
    unsigned control;
} state;

static state thread_state(void) {
    fenv_t environment;
    fegetenv(&environment);
    return (state){fegetround(), fegetexcept(), fetestexcept(FE_ALL_EXCEPT), environment.CONTROL_REGISTER};
}

static void require(int condition, const char *failure) {
    if (condition) return;
    fprintf(stderr, "%s\n", failure);
    exit(100);
}

static void require_state(state expected) {
    const state found = thread_state();
    require(memcmp(&found, &expected, sizeof found) == 0, "a thread's flags or modes changed");
}

/* Returns what the call prints. */
static char *printed_call(void) {
    char *text;
    size_t size;
    require(call() == LANE_OK, "the call failed");
    FILE *const stream = open_memstream(&text, &size);
    print_outputs(stream);
    fclose(stream);
    return text;
}

int main(void) {
    /* LLVM's OpenMP would otherwise give its threads the caller's modes at the start of each region. */
    setenv("KMP_INHERIT_FP_CONTROL", "false", 1);

    /* The first call starts OpenMP's threads, which must inherit the caller's modes as they would elsewhere. */
    enter(UPWARD);
    char *const expected = printed_call();
    ON_EVERY_THREAD
    require(fegetround() == FE_UPWARD, "a new thread lacks the caller's rounding mode");

    for (int turn = 0; turn < MODES; turn++) {
        state before[16];
        ON_EVERY_THREAD {
            enter((turn + omp_get_thread_num()) % MODES);
            before[omp_get_thread_num()] = thread_state();
        }
        char *const found = printed_call();
        ON_EVERY_THREAD
        require_state(before[omp_get_thread_num()]);
        require(strcmp(found, expected) == 0, "the bits depend on the mode");
        free(found);
    }
    fputs(expected, stdout);
    return 0;
}
