// Runs each example on the default device, and checks it. `fusec_kernels large` suits a GPU.
#include "example.h"

#include <iostream>

int main(int count, char **arguments) try {
  const bool large = count > 1 && std::string_view(arguments[1]) == "large";
  int wrong = 0;
  for (const examples::Example &example : examples::allExamples()) {
    const examples::Arrays inputs = example.inputs(large);
    const bool right = example.isRight(example.run(inputs, &fusec::Kernel::launch), inputs);
    std::cout << example.name << (right ? " is right\n" : " is WRONG\n");
    wrong += right ? 0 : 1;
  }
  return wrong == 0 ? 0 : 1;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
