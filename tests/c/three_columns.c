/* Calls lane_p_f on the files x, w and k, and writes its COUNT results to the files 0, 1 and so on. With an argument,
 * the first result replaces x. */
#include "lowered.c"
#include <stdio.h>

enum { ROOM = 2200000, WROTE_IN_VAIN = 99 };

static double inputs[3][ROOM], memory[COUNT][ROOM];

int main(int count, char **arguments) {
    (void)arguments;
    const char *const names[] = {"x", "w", "k"};
    size_t lengths[3], rooms[COUNT];
    double *outputs[COUNT];
    for (int i = 0; i < 3; i++) {
        FILE *const file = fopen(names[i], "rb");
        lengths[i] = fread(inputs[i], sizeof(double), ROOM, file);
        fclose(file);
    }
    for (int i = 0; i < COUNT; i++) {
        outputs[i] = i == 0 && count > 1 ? inputs[0] : memory[i];
        rooms[i] = ROOM;
    }
    const int status = lane_p_f(inputs[0], lengths[0], inputs[1], lengths[1], inputs[2], lengths[2] OUTPUTS);
    for (int i = 0; i < COUNT; i++) {
        if (status != LANE_OK && memory[i][0] != 0.0) return WROTE_IN_VAIN;
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        FILE *const file = fopen(name, "wb");
        fwrite(outputs[i], sizeof(double), rooms[i], file);
        fclose(file);
    }
    return status;
}
