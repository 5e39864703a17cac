// Runs a Program (see program.py) on each item and channel. REAL is float or double.
//
// An item's channels are cut into blocks of 64 bytes, which the processor's vector instructions
// take whole. A register holds WIDE such blocks, of one item or of several. For each WIDE blocks,
// `run` loads the inputs into the registers, computes all sums, and stores the outputs.
#include <stdint.h>
#include <stdlib.h>

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

// The size of one of the processor's vectors.
#if defined(__AVX512F__)
#define BYTES 64
#elif defined(__AVX__)
#define BYTES 32
#else
#define BYTES 16
#endif

#define PARTS (64 / BYTES)              // the processor's vectors in one block of channels
#define LANES (int)(64 / sizeof(REAL))  // the channels in one block
#define WIDE (BYTES / 16)               // blocks in a register, which share the reading of a term

enum { DONE, NO_MEMORY, OUT_OF_RANGE };

typedef REAL vector __attribute__((vector_size(BYTES), aligned(sizeof(REAL))));

typedef union {
    vector parts[PARTS];
    REAL lanes[LANES];
} Block;

// native.py and trial.py lay out the next four structs, field by field.
typedef struct {
    uint32_t left, right;  // registers
    REAL coefficient;
} Term;

typedef struct {
    uint32_t target;  // register
    uint32_t end;     // of its terms, which begin where those of the sum before it end
} Sum;

typedef struct {
    uint32_t number;  // in the tensor
    uint32_t target;  // its register
} Row;

typedef struct {
    REAL *data;
    const int64_t *index;  // of each item's place in the tensor, or null
    const Row *rows;       // those that the program uses
    int64_t row_count, places, row_stride, item_stride, has_channels;
} Operand;

// Runs `body` on each row of `tensor`, with its numbers as `values` and its register as `block`.
// As a macro it lets the choice between the bodies stand outside the loop.
#define EACH_ROW(body)                                                                \
    for (const Row *row = tensor.rows; row < tensor.rows + tensor.row_count; row++) { \
        REAL *values = start + row->number * tensor.row_stride;                       \
        Block *block = registers + (size_t)row->target * WIDE;                        \
        body;                                                                         \
    }
#define EACH(k, count) for (int k = 0; k < (count); k++)

// Where the first row of a tensor has this item's channel.
static inline REAL *address(Operand tensor, int64_t item, int64_t channel) {
    int64_t place = tensor.index ? tensor.index[item] : item;
    return tensor.data + place * tensor.item_stride + channel * tensor.has_channels;
}

// Copies `lanes` channels of each row into its register.
static inline void load(Operand tensor, REAL *start, int lanes, Block *registers) {
    if (!tensor.has_channels) {  // a number minus a vector of zeros fills every lane
        EACH_ROW(EACH(k, PARTS) block->parts[k] = *values - (vector){0})
    } else if (lanes == LANES) {
        EACH_ROW(EACH(k, PARTS) block->parts[k] = ((vector *)values)[k])
    } else {  // an item's last channels, with zeros in the unused lanes
        EACH_ROW(*block = (Block){0}; EACH(k, lanes) block->lanes[k] = values[k])
    }
}

static inline REAL lane_sum(const Block *block) {
    vector folded = block->parts[0];
    REAL total = 0;
    EACH(k, PARTS - 1) folded += block->parts[k + 1];
    EACH(k, LANES / PARTS) total += folded[k];
    return total;
}

// Copies `lanes` channels of each register into its row. Where several blocks reach one number,
// they add up. A number that only one block reaches is set, and so needs no zero first.
static inline void store(Operand tensor, REAL *start, int lanes, Block *registers) {
    if (!tensor.has_channels) {
        EACH_ROW(*values += lane_sum(block))
    } else if (lanes < LANES) {
        EACH_ROW(EACH(k, lanes) values[k] = block->lanes[k] + (tensor.index ? values[k] : 0))
    } else if (tensor.index) {
        EACH_ROW(EACH(k, PARTS) ((vector *)values)[k] += block->parts[k])
    } else {
        EACH_ROW(EACH(k, PARTS) ((vector *)values)[k] = block->parts[k])
    }
}

// register[target] = the sum of coefficient * register[left] * register[right], for each target.
static inline void compute(const Sum *sums, int64_t sum_count, const Term *terms, Block *blocks) {
    vector (*registers)[WIDE * PARTS] = (void *)blocks;
    const Term *term = terms;
    for (const Sum *sum = sums; sum < sums + sum_count; sum++) {
        vector total[WIDE * PARTS] = {0};
        for (const Term *end = terms + sum->end; term < end; term++) {
            const vector *left = registers[term->left];
            const vector *right = registers[term->right];
            EACH(k, WIDE * PARTS) total[k] += term->coefficient * left[k] * right[k];
        }
        vector *target = registers[sum->target];
        EACH(k, WIDE * PARTS) target[k] = total[k];
    }
}

static int is_in_range(Operand tensor, int64_t item, int64_t stop) {
    if (!tensor.index) return stop <= tensor.places;
    for (; item < stop; item++) {
        if (tensor.index[item] < 0 || tensor.index[item] >= tensor.places) return 0;
    }
    return 1;
}

// `operands` has the inputs and then the outputs. It runs from `item` to just before `stop`.
EXPORT int run(const Operand *operands, int64_t inputs, int64_t outputs, const Sum *sums,
               int64_t sum_count, const Term *terms, int64_t register_count, int64_t item,
               int64_t stop, int64_t channels) {
    EACH(k, inputs + outputs) {
        if (!is_in_range(operands[k], item, stop)) return OUT_OF_RANGE;
    }

    // One spare block lets the registers start at a whole block. Windows lacks aligned_alloc.
    char *memory = calloc(register_count * WIDE + 1, sizeof(Block));
    if (!memory) return NO_MEMORY;
    Block *registers = (Block *)(memory + sizeof(Block) - (uintptr_t)memory % sizeof(Block));
    EACH(k, WIDE) EACH(lane, LANES) registers[k].lanes[lane] = 1;  // the register ONE

    int64_t channel = 0;
    while (item < stop) {
        // Of each block that is loaded: its item, its first channel, and how many it has.
        int64_t items[WIDE], first_channels[WIDE];
        int lanes[WIDE];
        int blocks = 0;
        for (; blocks < WIDE && item < stop; blocks++) {
            items[blocks] = item;
            first_channels[blocks] = channel;
            lanes[blocks] = channels - channel < LANES ? channels - channel : LANES;
            for (const Operand *input = operands; input < operands + inputs; input++) {
                load(*input, address(*input, item, channel), lanes[blocks], registers + blocks);
            }
            channel += LANES;
            if (channel >= channels) {
                channel = 0;
                item++;
            }
        }

        compute(sums, sum_count, terms, registers);

        EACH(k, blocks) {
            const Operand *output = operands + inputs;
            for (; output < operands + inputs + outputs; output++) {
                REAL *start = address(*output, items[k], first_channels[k]);
                store(*output, start, lanes[k], registers + k);
            }
        }
    }
    free(memory);
    return DONE;
}
