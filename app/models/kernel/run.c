// Runs a Program (see program.py) on each item and channel. REAL is float or double.
#include <stdint.h>
#include <stdlib.h>

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

#if defined(__AVX512F__)
#define BYTES 64
#elif defined(__AVX__)
#define BYTES 32
#else
#define BYTES 16
#endif
#define PARTS (64 / BYTES)                // the processor's vectors in one block of channels
#define LANES (int)(64 / sizeof(REAL))    // the channels in one block
#define WIDE (BYTES / 16)                 // blocks in a register, which share the reading of a term
#define EACH(k, count) for (int k = 0; k < (count); k++)

enum { DONE, NO_MEMORY, OUT_OF_RANGE };

typedef REAL vector __attribute__((vector_size(BYTES), aligned(sizeof(REAL))));
typedef union { vector parts[PARTS]; REAL lanes[LANES]; } Block;
typedef struct { uint32_t left, right; REAL coefficient; } Term;
typedef struct { uint32_t target, end; } Sum;  // its terms end where the next one's begin
typedef struct { uint32_t row, place; } Row;   // of a tensor, and its register
typedef struct {
    REAL *data;
    const int64_t *index;  // of each item's place in the tensor, or null
    const Row *rows;
    int64_t count, places, row_stride, item_stride, has_channels;
} Operand;

#define EACH_ROW(body)                                                                \
    for (const Row *one = tensor.rows; one < tensor.rows + tensor.count; one++) {     \
        REAL *values = start + one->row * tensor.row_stride;                          \
        Block *block = registers + (size_t)one->place * WIDE;                         \
        body;                                                                         \
    }

static inline REAL *place(Operand tensor, int64_t item, int64_t channel) {
    item = tensor.index ? tensor.index[item] : item;
    return tensor.data + item * tensor.item_stride + channel * tensor.has_channels;
}

static inline void load(Operand tensor, REAL *start, int lanes, Block *registers) {
    if (!tensor.has_channels) EACH_ROW(EACH(k, PARTS) block->parts[k] = *values - (vector){0})
    else if (lanes == LANES) EACH_ROW(EACH(k, PARTS) block->parts[k] = ((vector *)values)[k])
    else EACH_ROW(*block = (Block){0}; EACH(k, lanes) block->lanes[k] = values[k])
}

static inline REAL lane_sum(const Block *block) {
    vector folded = block->parts[0];
    REAL total = 0;
    EACH(k, PARTS - 1) folded += block->parts[k + 1];
    EACH(k, LANES / PARTS) total += folded[k];
    return total;
}

// Unused lanes hold zeros. A place that only one block reaches is set, and needs no zeros first.
static inline void store(Operand tensor, REAL *start, int lanes, Block *registers) {
    if (!tensor.has_channels) EACH_ROW(*values += lane_sum(block))
    else if (lanes < LANES) EACH_ROW(EACH(k, lanes) values[k] = block->lanes[k] + (tensor.index ? values[k] : 0))
    else if (tensor.index) EACH_ROW(EACH(k, PARTS) ((vector *)values)[k] += block->parts[k])
    else EACH_ROW(EACH(k, PARTS) ((vector *)values)[k] = block->parts[k])
}

static inline void compute(const Sum *sums, int64_t count, const Term *terms, Block *blocks) {
    vector (*registers)[WIDE * PARTS] = (void *)blocks;
    const Term *term = terms;
    for (const Sum *sum = sums; sum < sums + count; sum++) {
        vector total[WIDE * PARTS] = {0};
        for (const Term *end = terms + sum->end; term < end; term++) {
            const vector *left = registers[term->left], *right = registers[term->right];
            EACH(k, WIDE * PARTS) total[k] += term->coefficient * left[k] * right[k];
        }
        vector *target = registers[sum->target];
        EACH(k, WIDE * PARTS) target[k] = total[k];
    }
}

static int is_in_range(Operand tensor, int64_t item, int64_t last) {
    if (!tensor.index) return last <= tensor.places;
    for (; item < last; item++)
        if (tensor.index[item] < 0 || tensor.index[item] >= tensor.places) return 0;
    return 1;
}

// `operands` has the inputs and then the outputs. It runs from `item` to just before `last`.
EXPORT int run(const Operand *operands, int64_t inputs, int64_t outputs, const Sum *sums,
               int64_t count, const Term *terms, int64_t size, int64_t item, int64_t last,
               int64_t channels) {
    EACH(k, inputs + outputs) if (!is_in_range(operands[k], item, last)) return OUT_OF_RANGE;
    char *memory = calloc(size * WIDE + 1, sizeof(Block));  // Windows and C99 lack aligned_alloc
    if (!memory) return NO_MEMORY;
    Block *registers = (Block *)(memory + sizeof(Block) - (uintptr_t)memory % sizeof(Block));
    EACH(k, WIDE) EACH(lane, LANES) registers[k].lanes[lane] = 1;
    for (int64_t channel = 0; item < last;) {
        int64_t items[WIDE], firsts[WIDE];
        int lanes[WIDE], used = 0;
        for (; used < WIDE && item < last; used++) {
            items[used] = item, firsts[used] = channel;
            lanes[used] = channels - channel < LANES ? channels - channel : LANES;
            for (const Operand *one = operands; one < operands + inputs; one++)
                load(*one, place(*one, item, channel), lanes[used], registers + used);
            if ((channel += LANES) >= channels) channel = 0, item++;
        }
        compute(sums, count, terms, registers);
        EACH(k, used)
            for (const Operand *one = operands + inputs; one < operands + inputs + outputs; one++)
                store(*one, place(*one, items[k], firsts[k]), lanes[k], registers + k);
    }
    free(memory);
    return DONE;
}
