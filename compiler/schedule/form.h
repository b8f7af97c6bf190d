// A kernel with its sizes taken out. A Form is all that code generation sees, so its hash is a
// sound key for the code, and is known before any code is made.
#pragma once

#include "compiler/schedule/number.h"
#include "compiler/schedule/sort/sort_form.h"
#include "compiler/schedule/stencil/stencil_form.h"
#include "compiler/schedule/tiling.h"

namespace fusec::compiler {

enum class ParameterType : uint8_t { Pointer, Int32, Int64, TensorMap };

/// A multiple of a dim's coordinate or, if `dim` is negative, of one of Form::digits.
struct SumTerm {
  int dim = -1, digit = -1;
  Number coefficient;
};

struct Sum {
  llvm::SmallVector<SumTerm> terms;
  DimSet dims = 0;
};

/// One of Form::sums, plus a constant.
struct Affine {
  int sum = 0;
  Number constant;
};

/// How far a digit's quotient can exceed its extent.
enum class Wrap : uint8_t { Never, Once, Often };

struct DigitForm {
  Affine source;
  Divisor stride, extent;
  Wrap wrap = Wrap::Never;
};

/// 0 <= value < limit.
struct Guard {
  Affine value;
  Number limit;
};

struct StreamForm {
  int pointer = 0;
  /// The offset from the pointer, in elements.
  int sum = 0;
  DimSet local = 0;
  llvm::SmallVector<Guard> guards;
  /// Holds for the offsets that lie in the buffer. Its sum is the stream's.
  std::optional<Guard> span;
  int width = 1;
  bool written = false;
};

/// A block's own copies of a scatter's destination, in shared memory.
struct BinsForm {
  /// The bytes before them, and how many elements they have in all.
  Number start, slots;
  /// Each element has 2^copyBits copies, side by side.
  Number copyBits;
  /// What turns an offset from the stream's pointer into one from the start of its buffer.
  Number shift;
};

struct NodeForm {
  Operation op;
  DimSet dims = 0;
  /// Of a Constant or a Scalar.
  Number bits;
  Tap tap;
  /// Of a Position.
  Affine index;
  /// Of a Test.
  llvm::SmallVector<Guard, 0> guards;
  /// Of a gather or a scatter, as in Lookup.
  Number extent, stride;
  std::optional<BinsForm> bins;
};

struct AxisForm {
  /// The spread dims, outermost first, and the extent of each but the first, counted in vectors.
  llvm::SmallVector<int> dims;
  llvm::SmallVector<Divisor> extents;
  llvm::SmallVector<int> held;
  Number vectors;
  /// As in AxisTiling.
  Number threads;
  int vector = 1, unroll = 1;
};

struct PeelForm {
  Affine shift;
  /// The columns, counted in elements.
  Number extent;
};

struct StripForm {
  int dim = 0;
  Number length, extent;
};

/// Where the blocks that share a row of a scan leave their totals for the later ones.
struct LookBackForm {
  /// The parameter that points to the words, which start as zeros.
  int pointer = 0;
  Divisor rowBlocks;
  /// Of the tree of totals.
  Number levels, entries;
  /// As in Tiling.
  Number ahead;
};

struct Form {
  std::vector<ParameterType> parameters;
  /// Whether indices have 64 bits.
  bool wide = false;
  Footprint footprint;
  AxisForm rows, columns;
  /// The dim that tells partial results apart, if there are any.
  int splitDim = -1;
  /// As in Tiling.
  bool onCpu = false, rowsAdjacent = true, resident = true;
  Masking masking = Masking::Always;
  Divisor columnBlocks;
  std::optional<PeelForm> peel;
  std::optional<StripForm> strip;
  llvm::SmallVector<int> parked, transposed;
  int registers = 64;
  /// The logarithm, rounded up, of the threads along the adjacent axis.
  Number adjacentBits;
  /// Where the parked loads start in shared memory.
  Number scratchBytes;
  /// The parameter that points to the device's rt::Fault, if there is a gather or a scatter.
  int fault = -1;
  std::optional<LookBackForm> lookBack;
  std::optional<SortForm> sort;
  /// A stencil uses only the parameters, and the operations and bits of the nodes, of all the rest.
  std::optional<stencil::StencilForm> stencil;
  /// A bundle has only these two and the registers: the kernels that it can act as, and how many
  /// arguments it takes.
  std::vector<Form> parts;
  int slots = 0;

  std::vector<Sum> sums;
  std::vector<DigitForm> digits;
  std::vector<StreamForm> streams;
  std::vector<NodeForm> nodes;
  std::vector<fuse::ScalarFunction> combiners;
  Sweeps sweeps;

  bool scans() const { return !combiners.empty(); }
  /// The scatters that have bins.
  llvm::SmallVector<int> binned() const {
    return llvm::filter_to_vector(llvm::seq(static_cast<int>(nodes.size())),
                                  [&](int id) { return nodes[id].bins.has_value(); });
  }
  const AxisForm &along(Variable axis) const { return axis == kRow ? rows : columns; }
};

struct KernelCall {
  Form form;
  /// Its `kernel` is not set.
  rt::Launch launch;
  /// The schedule and the bytes moved.
  rt::StepNote note;
};

/// If blocks look back, their words are the nest's last array.
KernelCall abstract(const Tiled &tiled, const rt::Target &target);

/// Bytes that are equal only for equal forms.
std::string fingerprint(const Form &form, bool withLines = false);
/// A symbol that says what the kernel computes, such as "max_exp_sum_divide".
std::string nameOf(const Form &form);

} // namespace fusec::compiler
