// The two ways to fuse from C++: lazy arrays, and a function under jit.

#include <fusec/fusec.h>

#include <iostream>

using fusec::Array, fusec::DType, fusec::range;

int main() {
  // Nothing runs until a value is needed, and then the whole softmax is one kernel.
  const Array x = log(fusec::asarray({{1, 1, 2}, {1, 3, 4}}, DType::Float32));
  const Array e = exp(x - max(x, -1, fusec::keepdims));
  std::cout << e / sum(e, -1, fusec::keepdims) << '\n';

  // A step of the heat equation. It is traced once; `rate` stays a run-time value.
  const auto step = fusec::jit([](Array u, Array rate) {
    u.at(range(1, -1)) += rate * (u(range(0, -2)) - 2 * u(range(1, -1)) + u(range(2, {})));
  });
  const Array u = fusec::asarray({0, 0, 16, 0, 0}, DType::Float32);
  std::cout << step.explain(u, 0.25F);
  step(u, 0.25F);
  step(u, 0.125F);
  std::cout << u << '\n';
}
