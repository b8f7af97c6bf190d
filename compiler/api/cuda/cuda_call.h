// Matching a CUDA kernel's arguments with its parameters, and packing them into a launch's slots.
#pragma once

#include "compiler/api/cuda/cuda_source.h"
#include "compiler/api/own/launch.h"

namespace fusec::api {

class CudaCall final : public GridCall {
public:
  /// Fails the current call unless the arguments fit the signature.
  CudaCall(std::shared_ptr<const CudaSource> source, const Signature &signature,
           const std::vector<KernelArgument> &arguments, Grid grid, int64_t sharedBytes);

  /// Each array or number that is passed. They hold the arrays, so the call does not keep them.
  std::vector<OwnOperand> takeOperands() { return std::exchange(operands_, {}); }
  /// Fails the current call unless the arrays, as they lie now, suit their parameters.
  void checkLayouts(std::span<const OwnOperand> operands) const;

  [[nodiscard]] Prepared prepare(std::span<const compiler::Located> arguments,
                                 const rt::Target &target, bool debug) const override;

private:
  /// What an operand is for.
  struct Slot {
    CudaParameter::Kind kind;
    int unit;
    std::string label;
  };

  void bind(const CudaParameter &parameter, const KernelArgument &argument,
            const std::string &label);
  void bindStruct(const CudaParameter &parameter, const KernelArgument &argument,
                  const std::string &label);
  void bindWords(std::string_view bytes);
  /// What is wrong with an array for this slot, or nothing.
  static std::string objection(const Slot &slot, const compiler::Located &array);

  std::shared_ptr<const CudaSource> source_;
  std::vector<OwnOperand> operands_;
  std::vector<Slot> slots_;
  std::vector<uint16_t> widths_;
};

/// As in "const float32 *".
std::string typeOf(const CudaParameter &parameter);

} // namespace fusec::api
