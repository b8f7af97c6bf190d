// The pool of contexts.

#include "compiler/pipeline/workspace.h"

#include "compiler/pipeline/registration.h"
#include "dialects/fuse/ops.h"
#include "runtime/core/errors.h"

#include <mutex>

namespace fusec::compiler {

class Workspace::Pool {
public:
  /// It is never destroyed, since other threads may compile while the process exits.
  static Pool &instance() {
    static auto *pool = new Pool;
    return *pool;
  }

  Pooled *take() {
    std::unique_lock lock(mutex);
    if (!idle.empty())
      return idle.pop_back_val();
    lock.unlock();
    return new Pooled;
  }

  void put(Pooled *pooled) {
    // A context keeps every type and attribute that it has seen, so it must not live for ever.
    constexpr int kMaxUses = 512;
    if (++pooled->uses == kMaxUses) {
      delete pooled;
      return;
    }
    std::lock_guard lock(mutex);
    idle.push_back(pooled);
  }

private:
  std::mutex mutex;
  llvm::SmallVector<Pooled *> idle;
};

Workspace::Pooled::Pooled() {
  mlir::DialectRegistry registry;
  registerDialects(registry);
  context.appendDialectRegistry(registry);
  context.loadDialect<fuse::FuseDialect, mlir::func::FuncDialect>();
  context.printOpOnDiagnostic(false);
}

void Workspace::GiveBack::operator()(Pooled *pooled) const { Pool::instance().put(pooled); }

Workspace::Workspace() : loan(Pool::instance().take()), handler(files, &loan->context, stream) {}

void Workspace::check(mlir::LogicalResult result, ErrorKind kind) {
  if (succeeded(result))
    return;
  std::string text = llvm::StringRef(messages).rtrim().str();
  if (kind == ErrorKind::Internal)
    rt::internalError("{}", text);
  throw Error(kind, text);
}

} // namespace fusec::compiler
