/* Calls the function on a thread with 64 KiB of stack. `execute` gives OpenMP's threads as much. */

#include <pthread.h>

static void *call_into(void *status) {
    *(int *)status = call();
    return NULL;
}

int main(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    int status = 100;
    if (pthread_attr_init(&attributes) != 0 || pthread_attr_setstacksize(&attributes, 64 << 10) != 0) return status;
    /* A wide guard keeps a large frame from stepping over it into other memory. */
    if (pthread_attr_setguardsize(&attributes, 4 << 20) != 0) return status;
    if (pthread_create(&thread, &attributes, call_into, &status) != 0 || pthread_join(thread, NULL) != 0) return status;
    if (status == LANE_OK) print_outputs(stdout);
    return status;
}
