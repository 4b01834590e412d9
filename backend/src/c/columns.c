/* The kernels that reduce, scan or sort each column of a matrix. They follow the rules of arrays.c, and `first` and
 * `count` give their columns. Most go along the rows with a strip of columns side by side. */

//// lk_columns
/* Without a mask every row takes part, and without a key all are in group 0. Keys have been checked. */
typedef struct {
    double *out;
    lk_matrix data, mask, key;
    size_t rows, width, groups;
} lk_columns;

//// lk_are_keys
static int lk_are_keys(const double *keys, size_t count, size_t groups) {
    for (size_t i = 0; i < count; i++) {
        if (!lk_is_index(keys[i], groups)) return 0;
    }
    return 1;
}

//// lk_is_fraction
static inline int lk_is_fraction(double x) {
    return x >= 0.0 && x <= 1.0;
}

//// lk_group_of
static inline size_t lk_group_of(const lk_columns *c, size_t row) {
    return (size_t)(int64_t)lk_element(c->key, row, 0);
}

//// lk_takes_part
static inline int lk_takes_part(const lk_columns *c, size_t row, size_t column) {
    return lk_element(c->mask, row, column) != 0.0;
}

//// lk_columns_whole_sum
static int lk_columns_whole_sum(const lk_columns *c, void *scratch, size_t first, size_t count) {
    double *const totals = scratch, *const magnitudes = totals + count;
    memset(scratch, 0, 2 * count * sizeof(double));
    for (size_t row = 0; row < c->rows; row++) {
        for (size_t j = 0; j < count; j++) {
            const double x = lk_element(c->data, row, first + j);
            if (!lk_is_whole(x)) return LANE_BAD_INTEGERS;
            totals[j] += x;
            magnitudes[j] += fabs(x);
        }
    }
    for (size_t j = 0; j < count; j++) {
        if (magnitudes[j] >= 0x1p53) return LANE_BAD_INTEGERS;
        c->out[first + j] = totals[j];
    }
    return LANE_OK;
}

//// lk_columns_keyed_sum
/* Each block of rows fills a table from zero, and the tables are added in order. */
static int lk_columns_keyed_sum(const lk_columns *c, size_t block_rows, void *scratch, size_t first, size_t count) {
    double *const table = scratch;
    for (size_t start = 0; start < c->rows; start += block_rows) {
        memset(table, 0, c->groups * count * sizeof(double));
        for (size_t row = start; row < lk_least(c->rows, start + block_rows); row++) {
            double *const totals = &table[lk_group_of(c, row) * count];
            for (size_t j = 0; j < count; j++) totals[j] += lk_element(c->data, row, first + j);
        }
        for (size_t group = 0; group < c->groups; group++) {
            double *const out = &c->out[group * c->width + first];
            for (size_t j = 0; j < count; j++) out[j] = (start == 0 ? 0.0 : out[j]) + table[group * count + j];
        }
    }
    return LANE_OK;
}

//// lk_columns_scan
/* Runs along each block of 64 rows from +0, and adds the total of the blocks before it. */
static int lk_columns_scan(const lk_columns *c, void *scratch, size_t first, size_t count) {
    double *const bases = scratch, *const running = bases + count;
    memset(scratch, 0, 2 * count * sizeof(double));
    for (size_t row = 0; row < c->rows; row++) {
        for (size_t j = 0; j < count; j++) {
            running[j] += lk_element(c->data, row, first + j);
            c->out[row * c->width + first + j] = bases[j] + running[j];
        }
        for (size_t j = 0; row % 64 == 63 && j < count; j++) {
            bases[j] += running[j];
            running[j] = 0.0;
        }
    }
    return LANE_OK;
}

//// lk_columns_running_sum
static int lk_columns_running_sum(const lk_columns *c, void *scratch, size_t first, size_t count) {
    double *const table = scratch;
    memset(table, 0, c->groups * count * sizeof(double));
    for (size_t row = 0; row < c->rows; row++) {
        double *const running = &table[lk_group_of(c, row) * count];
        for (size_t j = 0; j < count; j++) {
            running[j] += lk_element(c->data, row, first + j);
            c->out[row * c->width + first + j] = running[j];
        }
    }
    return LANE_OK;
}

//// lk_columns_count
static int lk_columns_count(const lk_columns *c, size_t first, size_t count) {
    for (size_t group = 0; group < c->groups; group++) memset(&c->out[group * c->width + first], 0, count * sizeof(double));
    for (size_t row = 0; row < c->rows; row++) {
        double *const out = &c->out[lk_group_of(c, row) * c->width + first];
        for (size_t j = 0; j < count; j++) out[j] += lk_takes_part(c, row, first + j) ? 1.0 : 0.0;
    }
    return LANE_OK;
}

//// lk_columns_extreme
/* `sign` is 1 for the least and -1 for the greatest. Of equals, the earlier stays. */
static int lk_columns_extreme(const lk_columns *c, double sign, int gives_row, void *scratch, size_t first, size_t count) {
    double *const least = scratch, *const rows = least + c->groups * count;
    for (size_t i = 0; i < 2 * c->groups * count; i++) least[i] = (double)NAN;
    for (size_t row = 0; row < c->rows; row++) {
        const size_t start = lk_group_of(c, row) * count;
        for (size_t j = 0; j < count; j++) {
            const double x = sign * lk_element(c->data, row, first + j), best = least[start + j];
            if (x > best || !lk_takes_part(c, row, first + j)) continue;
            if (isnan(rows[start + j]) || lk_bits(lk_min(best, x)) != lk_bits(best)) {
                least[start + j] = x;
                rows[start + j] = (double)(int64_t)row;
            }
        }
    }
    for (size_t group = 0; group < c->groups; group++) {
        for (size_t j = 0; j < count; j++) {
            c->out[group * c->width + first + j] = gives_row ? rows[group * count + j] : sign * least[group * count + j];
        }
    }
    return LANE_OK;
}

//// lk_true_mean
/* Divides the sum in place by long division, and rounds the quotient once. */
static double lk_true_mean(lk_true_sum *sum, uint64_t count) {
    if (count == 0) return (double)NAN;
    if (sum->non_finite != 0.0) return sum->non_finite;
    lk_true_carry(sum);
    const int negative = sum->digits[68] < 0;
    for (size_t i = 0; negative && i < 69; i++) sum->digits[i] = -sum->digits[i];
    lk_true_carry(sum);
    uint64_t remainder = 0, high_digits = 0;
    for (size_t i = 69; i-- > 0;) {
        const uint64_t digit = (uint64_t)sum->digits[i];
        if (digit == 0 && remainder == 0) continue;
        /* A count has up to 53 bits, which leaves room for one more byte at a time. */
        uint64_t quotient = 0;
        for (int shift = 24; shift >= 0; shift -= 8) {
            remainder = remainder << 8 | (digit >> shift & 0xff);
            quotient = quotient << 8 | remainder / count;
            remainder %= count;
        }
        sum->digits[i] = (int64_t)quotient;
        if (i >= 2) high_digits |= quotient;
    }
    const uint64_t low = (uint64_t)sum->digits[1] << 32 | (uint64_t)sum->digits[0];
    const int is_odd = low % 2 == 1;
    if (high_digits != 0 || low >> 54 != 0) {
        /* Rounding drops two bits or more, so the lowest can stand for the remainder. */
        sum->digits[0] |= remainder != 0;
    } else if (low >> 53 != 0) {
        /* Rounding drops one bit, and a remainder breaks its tie. */
        sum->digits[0] += is_odd && remainder != 0;
    } else {
        sum->digits[0] += 2 * remainder > count || (2 * remainder == count && is_odd);
    }
    const double magnitude = lk_true_total(sum, 1, 1);
    return negative ? -magnitude : magnitude;
}

//// lk_true_group
typedef struct {
    lk_true_sum sum;
    uint64_t count;
} lk_true_group;

static void lk_true_groups(const lk_columns *c, lk_true_group *groups, size_t column) {
    memset(groups, 0, c->groups * sizeof *groups);
    for (size_t row = 0; row < c->rows; row++) {
        if (!lk_takes_part(c, row, column)) continue;
        lk_true_group *const group = &groups[lk_group_of(c, row)];
        lk_true_add(&group->sum, lk_element(c->data, row, column));
        group->count++;
    }
}

//// lk_columns_true_sum
static int lk_columns_true_sum(const lk_columns *c, void *scratch, size_t first, size_t count) {
    lk_true_group *const groups = scratch;
    for (size_t column = first; column < first + count; column++) {
        lk_true_groups(c, groups, column);
        for (size_t group = 0; group < c->groups; group++) c->out[group * c->width + column] = lk_true_total(&groups[group].sum, 1, 1);
    }
    return LANE_OK;
}

//// lk_columns_true_mean
static int lk_columns_true_mean(const lk_columns *c, void *scratch, size_t first, size_t count) {
    lk_true_group *const groups = scratch;
    for (size_t column = first; column < first + count; column++) {
        lk_true_groups(c, groups, column);
        for (size_t group = 0; group < c->groups; group++) {
            c->out[group * c->width + column] = lk_true_mean(&groups[group].sum, groups[group].count);
        }
    }
    return LANE_OK;
}

//// lk_ordinal
/* Ordinals rise as their numbers do, with -0 before +0 and NaN last. */
static inline uint64_t lk_ordinal(double x) {
    const uint64_t bits = lk_bits(x);
    return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}

static inline double lk_ordinal_number(uint64_t ordinal) {
    return lk_from_word(ordinal >> 63 ? ordinal ^ UINT64_C(1) << 63 : ~ordinal);
}

//// lk_select
/* Quickselect: puts in place `rank` what a sort would, with nothing less after it. Pivots come from scrambled
 * places, so that no regular pattern in the data is slow. */
static void lk_select(uint64_t *x, size_t count, size_t rank) {
    uint64_t state = count;
    for (size_t low = 0, high = count - 1; low < high;) {
        state = state * UINT64_C(6364136223846793005) + 1;
        const uint64_t pivot = x[low + (size_t)((state >> 11) % (high - low + 1))];
        size_t left = low, right = high;
        for (;;) {
            while (x[left] < pivot) left++;
            while (x[right] > pivot) right--;
            if (left >= right) break;
            const uint64_t kept = x[left];
            x[left++] = x[right];
            x[right--] = kept;
        }
        /* If the two met, they did so at an element that equals the pivot. */
        if (left == right && rank == left) return;
        if (rank < left) {
            high = left - 1;
        } else {
            low = right + 1;
        }
    }
}

//// lk_quantile
static double lk_quantile(uint64_t *ordinals, size_t count, double fraction) {
    if (count == 0) return (double)NAN;
    for (size_t i = 0; i < count; i++) {
        if (ordinals[i] > lk_ordinal((double)INFINITY)) return (double)NAN;
    }
    const double position = (double)(count - 1) * fraction, t = position - floor(position);
    const size_t rank = (size_t)position;
    lk_select(ordinals, count, rank);
    const double a = lk_ordinal_number(ordinals[rank]);
    if (t == 0.0) return a;
    uint64_t next = UINT64_MAX;
    for (size_t i = rank + 1; i < count; i++) next = ordinals[i] < next ? ordinals[i] : next;
    const double b = lk_ordinal_number(next);
    if (a == b) return a;
    return t < 0.5 ? a + (b - a) * t : b - (b - a) * (1.0 - t);
}

//// lk_columns_quantile
/* A counting sort brings each group's elements together. */
static int lk_columns_quantile(const lk_columns *c, double fraction, void *scratch, size_t first, size_t count) {
    uint64_t *const places = scratch, *const ordinals = places + c->groups + 1;
    for (size_t column = first; column < first + count; column++) {
        memset(places, 0, (c->groups + 1) * sizeof *places);
        for (size_t row = 0; row < c->rows; row++) places[lk_group_of(c, row) + 1] += (uint64_t)lk_takes_part(c, row, column);
        for (size_t group = 1; group < c->groups; group++) places[group] += places[group - 1];
        for (size_t row = 0; row < c->rows; row++) {
            if (lk_takes_part(c, row, column)) ordinals[places[lk_group_of(c, row)]++] = lk_ordinal(lk_element(c->data, row, column));
        }
        /* Each group's place has moved from its start to its end. */
        for (size_t group = 0; group < c->groups; group++) {
            const uint64_t start = group == 0 ? 0 : places[group - 1];
            c->out[group * c->width + column] = lk_quantile(&ordinals[start], (size_t)(places[group] - start), fraction);
        }
    }
    return LANE_OK;
}

//// lk_sorted
typedef struct {
    uint64_t ordinal, row;
} lk_sorted_row;

/* A stable merge sort of runs that insertion has sorted. Returns whichever of the two arrays holds the result. */
static const lk_sorted_row *lk_sorted(lk_sorted_row *from, lk_sorted_row *to, size_t count) {
    const size_t first_run = 8;
    for (size_t i = 1; i < count; i++) {
        const lk_sorted_row moved = from[i];
        size_t place = i;
        for (; place % first_run != 0 && from[place - 1].ordinal > moved.ordinal; place--) from[place] = from[place - 1];
        from[place] = moved;
    }
    for (size_t run = first_run; run < count; run *= 2) {
        for (size_t start = 0; start < count; start += 2 * run) {
            const size_t middle = lk_least(count, start + run), end = lk_least(count, middle + run);
            size_t left = start, right = middle, place = start;
            while (left < middle && right < end) {
                const size_t takes_right = from[right].ordinal < from[left].ordinal;
                to[place++] = from[takes_right ? right : left];
                right += takes_right;
                left += 1 - takes_right;
            }
            while (left < middle) to[place++] = from[left++];
            while (right < end) to[place++] = from[right++];
        }
        lk_sorted_row *const merged = to;
        to = from;
        from = merged;
    }
    return from;
}

//// lk_columns_sort
static int lk_columns_sort(const lk_columns *c, int gives_rows, void *scratch, size_t first, size_t count) {
    lk_sorted_row *const rows = scratch;
    for (size_t column = first; column < first + count; column++) {
        for (size_t row = 0; row < c->rows; row++) rows[row] = (lk_sorted_row){lk_ordinal(lk_element(c->data, row, column)), row};
        const lk_sorted_row *const sorted = lk_sorted(rows, rows + c->rows, c->rows);
        for (size_t row = 0; row < c->rows; row++) {
            c->out[row * c->width + column] = gives_rows ? (double)(int64_t)sorted[row].row : lk_ordinal_number(sorted[row].ordinal);
        }
    }
    return LANE_OK;
}
