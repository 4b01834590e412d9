/* The kernels of the array operations, in sections like those of runtime.c, which they may use.
 *
 * A kernel computes the part of its result that `first` and `count` give, so threads never meet. What grows with the
 * data is in `scratch`, which is on the heap. */

//// lk_reserve
/* Makes `*total` at least `count` times `bytes`. No allocation of a size that overflows can succeed. */
static inline void lk_reserve(size_t *total, size_t count, size_t bytes) {
    const size_t needed = count <= SIZE_MAX / bytes ? count * bytes : SIZE_MAX;
    if (needed > *total) *total = needed;
}

//// lk_with_width
/* Copies what a matrix's checksum covers: its elements and, unless it is 1, its width. Returns the number of words. */
static size_t lk_with_width(double *words, const double *x, size_t rows, size_t width) {
    memcpy(words, x, rows * width * sizeof(double));
    words[rows * width] = lk_from_word(width);
    return rows * width + (width != 1);
}

//// lk_matrix
/* `down` and `across` are the strides from one row to the next, and from one column to the next. */
typedef struct {
    const double *x;
    size_t down, across;
} lk_matrix;

/* An extent of 1 gets a stride of 0, which broadcasts it. */
static inline lk_matrix lk_matrix_view(const double *x, size_t rows, size_t width, size_t down, size_t across) {
    return (lk_matrix){x, rows == 1 ? 0 : down, width == 1 ? 0 : across};
}

//// lk_element
static inline double lk_element(lk_matrix m, size_t row, size_t column) {
    return m.x[row * m.down + column * m.across];
}

//// lk_copy_row
/* Copies `count` elements of a row, from `column` on. */
static inline void lk_copy_row(double *restrict out, lk_matrix m, size_t row, size_t column, size_t count) {
    const double *const x = m.x + row * m.down + column * m.across;
    if (m.across == 1) {
        for (size_t i = 0; i < count; i++) out[i] = x[i];
    } else if (m.across == 0) {
        for (size_t i = 0; i < count; i++) out[i] = x[0];
    } else {
        for (size_t i = 0; i < count; i++) out[i] = x[i * m.across];
    }
}

//// lk_reindex
/* Copies `count` elements from `first` on, counting through rows of `width`. */
static void lk_reindex(double *out, lk_matrix m, size_t width, size_t first, size_t count) {
    size_t column = first % width;
    for (size_t row = first / width; count > 0; row++) {
        const size_t run = lk_least(count, width - column);
        lk_copy_row(out, m, row, column, run);
        out += run;
        count -= run;
        column = 0;
    }
}

//// lk_beside
static int lk_beside(double *out, lk_matrix left, size_t left_width, lk_matrix right, size_t width, size_t first, size_t count) {
    for (size_t row = first; row < first + count; row++) {
        lk_copy_row(&out[row * width], left, row, 0, left_width);
        lk_copy_row(&out[row * width + left_width], right, row, 0, width - left_width);
    }
    return LANE_OK;
}

//// lk_gather_rows
/* Without a `fill`, an index that picks none of the data's `rows` is a failure. */
static int lk_gather_rows(double *out, lk_matrix data, size_t rows, size_t width, lk_matrix indices, const double *fill, size_t first, size_t count) {
    for (size_t row = first; row < first + count; row++) {
        const double index = lk_element(indices, row, 0);
        if (lk_is_index(index, rows)) {
            lk_copy_row(&out[row * width], data, (size_t)index, 0, width);
        } else if (fill != NULL) {
            lk_copy_row(&out[row * width], (lk_matrix){fill, 0, 0}, 0, 0, width);
        } else {
            return LANE_BAD_INDEX;
        }
    }
    return LANE_OK;
}

//// lk_product
/* The result is cut into tiles, and each element's terms into blocks of 64. The innermost loops run along a row of a
 * tile, so they vectorise while each element keeps its own order of addition. */
enum { LK_TILE_ROWS = 32, LK_TILE_WIDTH = 128, LK_BLOCK = 64, LK_TREE_LEVELS = 48 };

typedef enum { LK_IN_ORDER, LK_IN_BLOCKS, LK_AS_TREE } lk_product_order;

typedef struct {
    lk_product_order order;
    lk_matrix left, right;
    size_t rows, depth, width;
} lk_product;

typedef struct {
    /* This is a block of the right operand, if that must be copied to be contiguous. */
    double panel[LK_BLOCK][LK_TILE_WIDTH];
    double terms[LK_BLOCK][LK_TILE_WIDTH];
    /* A tree keeps a stack of finished subtrees. The other orders need one level. */
    double totals[][LK_TILE_ROWS][LK_TILE_WIDTH];
} lk_product_scratch;

static inline size_t lk_product_bytes(lk_product_order order) {
    return sizeof(lk_product_scratch) + (order == LK_AS_TREE ? LK_TREE_LEVELS : 1) * sizeof(double[LK_TILE_ROWS][LK_TILE_WIDTH]);
}

/* A result whose rows are too short to fill a vector is computed as its transpose. */
static inline int lk_product_is_narrow(size_t rows, size_t width) {
    return width < 16 && width < rows;
}

static inline size_t lk_product_tiles(size_t rows, size_t width) {
    if (lk_product_is_narrow(rows, width)) return lk_parts(width, LK_TILE_ROWS) * lk_parts(rows, LK_TILE_WIDTH);
    return lk_parts(rows, LK_TILE_ROWS) * lk_parts(width, LK_TILE_WIDTH);
}

static inline void lk_product_add(double *restrict total, const double *restrict x, size_t width) {
    for (size_t j = 0; j < width; j++) total[j] += x[j];
}

/* Adds a block's terms to a row of totals in order, four at a time so that a total is loaded and stored less often. */
static inline void lk_product_in_order(double *restrict total, lk_matrix left, lk_matrix right, size_t depth, size_t width) {
    size_t k = 0;
    for (; k + 4 <= depth; k += 4) {
        const double a[4] = {lk_element(left, 0, k), lk_element(left, 0, k + 1), lk_element(left, 0, k + 2), lk_element(left, 0, k + 3)};
        const double *const b = right.x + k * right.down;
        for (size_t j = 0; j < width; j++) {
            total[j] = total[j] + a[0] * b[j] + a[1] * b[right.down + j] + a[2] * b[2 * right.down + j] + a[3] * b[3 * right.down + j];
        }
    }
    for (; k < depth; k++) {
        const double a = lk_element(left, 0, k);
        for (size_t j = 0; j < width; j++) total[j] += a * right.x[k * right.down + j];
    }
}

/* Leaves the tree of a block's terms in the first row of `terms`. */
static inline void lk_product_tree(double (*restrict terms)[LK_TILE_WIDTH], lk_matrix left, lk_matrix right, size_t depth, size_t width) {
    for (size_t k = 0; k < depth; k++) {
        const double a = lk_element(left, 0, k);
        for (size_t j = 0; j < width; j++) terms[k][j] = a * right.x[k * right.down + j];
    }
    for (size_t step = 1; step < depth; step *= 2) {
        for (size_t k = 0; k + step < depth; k += 2 * step) lk_product_add(terms[k], terms[k + step], width);
    }
}

/* Leaves the product of one tile's operands in the first level of the totals. */
static void lk_product_tile(lk_product tile, lk_product_scratch *scratch) {
    const size_t row_bytes = tile.width * sizeof(double);
    size_t levels = 0;
    for (size_t i = 0; i < tile.rows; i++) memset(scratch->totals[0][i], 0, row_bytes);
    for (size_t start = 0; start < tile.depth; start += LK_BLOCK) {
        const size_t depth = lk_least(LK_BLOCK, tile.depth - start);
        lk_matrix right = {tile.right.x + start * tile.right.down, tile.right.down, tile.right.across};
        if (right.across != 1 && tile.width > 1) {
            for (size_t k = 0; k < depth; k++) lk_copy_row(scratch->panel[k], right, k, 0, tile.width);
            right = (lk_matrix){(const double *)scratch->panel, LK_TILE_WIDTH, 1};
        }
        for (size_t i = 0; i < tile.rows; i++) {
            const lk_matrix left = {tile.left.x + i * tile.left.down + start * tile.left.across, 0, tile.left.across};
            if (tile.order == LK_IN_ORDER) {
                lk_product_in_order(scratch->totals[0][i], left, right, depth, tile.width);
            } else if (tile.order == LK_IN_BLOCKS) {
                memset(scratch->terms[0], 0, row_bytes);
                lk_product_in_order(scratch->terms[0], left, right, depth, tile.width);
                lk_product_add(scratch->totals[0][i], scratch->terms[0], tile.width);
            } else {
                lk_product_tree(scratch->terms, left, right, depth, tile.width);
                memcpy(scratch->totals[levels][i], scratch->terms[0], row_bytes);
            }
        }
        if (tile.order != LK_AS_TREE) continue;
        /* Subtrees of one size merge as the carries of a binary counter do, and all merge after the last block. */
        const int is_last = start + depth == tile.depth;
        levels++;
        for (size_t blocks = start / LK_BLOCK + 1; levels > 1 && (blocks % 2 == 0 || is_last); blocks /= 2) {
            levels--;
            for (size_t i = 0; i < tile.rows; i++) lk_product_add(scratch->totals[levels - 1][i], scratch->totals[levels][i], tile.width);
        }
    }
}

static LK_NOINLINE int lk_product_compute(double *out, lk_product whole, void *memory, size_t first, size_t count) {
    lk_product_scratch *const scratch = memory;
    size_t out_down = whole.width, out_across = 1;
    if (lk_product_is_narrow(whole.rows, whole.width)) {
        const lk_matrix left = {whole.right.x, whole.right.across, whole.right.down};
        const lk_matrix right = {whole.left.x, whole.left.across, whole.left.down};
        out_down = 1;
        out_across = whole.width;
        whole = (lk_product){whole.order, left, right, whole.width, whole.depth, whole.rows};
    }
    const size_t tiles_across = lk_parts(whole.width, LK_TILE_WIDTH);
    for (size_t index = first; index < first + count; index++) {
        const size_t row = index / tiles_across * LK_TILE_ROWS, column = index % tiles_across * LK_TILE_WIDTH;
        lk_product tile = whole;
        tile.left.x += row * whole.left.down;
        tile.right.x += column * whole.right.across;
        tile.rows = lk_least(LK_TILE_ROWS, whole.rows - row);
        tile.width = lk_least(LK_TILE_WIDTH, whole.width - column);
        lk_product_tile(tile, scratch);
        for (size_t i = 0; i < tile.rows; i++) {
            for (size_t j = 0; j < tile.width; j++) out[(row + i) * out_down + (column + j) * out_across] = scratch->totals[0][i][j];
        }
    }
    return LANE_OK;
}

//// lk_solve
static inline void lk_solve_subtract(double *restrict row, double factor, const double *restrict other, size_t count) {
    for (size_t j = 0; j < count; j++) row[j] -= factor * other[j];
}

static inline void lk_solve_swap(double *a, double *b, size_t count) {
    for (size_t j = 0; j < count; j++) {
        const double kept = a[j];
        a[j] = b[j];
        b[j] = kept;
    }
}

/* Gaussian elimination with partial pivoting. The right side becomes the solution in `b`. */
static LK_NOINLINE int lk_solve(double *b, lk_matrix left, lk_matrix right, size_t n, size_t width, void *scratch) {
    double *const a = scratch;
    for (size_t i = 0; i < n; i++) {
        lk_copy_row(&a[i * n], left, i, 0, n);
        lk_copy_row(&b[i * width], right, i, 0, width);
    }
    for (size_t k = 0; k < n; k++) {
        /* The pivot is the first NaN, or else the first of the greatest magnitudes. */
        size_t pivot = k;
        for (size_t i = k + 1; i < n && !isnan(a[pivot * n + k]); i++) {
            if (!(fabs(a[i * n + k]) <= fabs(a[pivot * n + k]))) pivot = i;
        }
        if (a[pivot * n + k] == 0.0) return LANE_SINGULAR_MATRIX;
        lk_solve_swap(&a[k * n + k], &a[pivot * n + k], n - k);
        lk_solve_swap(&b[k * width], &b[pivot * width], width);
        for (size_t i = k + 1; i < n; i++) {
            const double factor = a[i * n + k] / a[k * n + k];
            lk_solve_subtract(&a[i * n + k + 1], factor, &a[k * n + k + 1], n - k - 1);
            lk_solve_subtract(&b[i * width], factor, &b[k * width], width);
        }
    }
    for (size_t k = n; k-- > 0;) {
        for (size_t j = 0; j < width; j++) b[k * width + j] /= a[k * n + k];
        for (size_t i = 0; i < k; i++) lk_solve_subtract(&b[i * width], a[i * n + k], &b[k * width], width);
    }
    return LANE_OK;
}
