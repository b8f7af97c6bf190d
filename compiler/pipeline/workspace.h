// The use of an MLIR context by one thread, and the place where diagnostics become exceptions.
#pragma once

#include "fusec/error.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/MLIRContext.h"
#include "llvm/Support/SourceMgr.h"

namespace fusec::compiler {

/// Contexts are slow to make, so each is lent to many workspaces in turn. All IR must be gone
/// before its workspace is.
class Workspace {
public:
  Workspace();

  mlir::MLIRContext &context() { return loan->context; }
  /// Diagnostics quote the lines of the files that are added here.
  llvm::SourceMgr &sources() { return files; }

  /// Throws the diagnostics so far, if `result` is a failure.
  void check(mlir::LogicalResult result, ErrorKind kind = ErrorKind::Internal);

private:
  struct Pooled {
    Pooled();
    mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
    int uses = 0;
  };
  struct GiveBack {
    void operator()(Pooled *pooled) const;
  };
  class Pool;

  std::unique_ptr<Pooled, GiveBack> loan;
  llvm::SourceMgr files;
  std::string messages;
  llvm::raw_string_ostream stream{messages};
  mlir::SourceMgrDiagnosticHandler handler;
};

} // namespace fusec::compiler
