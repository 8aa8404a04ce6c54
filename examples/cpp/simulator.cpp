// A round loop of your own on Eigen matrices, and then the library's loop over many seeds.
#include <Eigen/Dense>
#include <exception>
#include <iostream>
#include <linucb/linucb.hpp>
#include <random>

int main() try {
  constexpr int dim = 16;
  constexpr int rounds = 20'000;
  const Eigen::MatrixXd arms = Eigen::MatrixXd::Random(10'000, dim).rowwise().normalized();
  const Eigen::VectorXd theta = Eigen::VectorXd::Random(dim).normalized();
  const Eigen::VectorXd means = arms * theta;
  const double best = means.maxCoeff();

  linucb::Settings settings;
  settings.noise = 0.1;
  const linucb::LinUCB blank(dim, settings);
  const linucb::ArmSet catalogue(arms);

  linucb::LinUCB policy = blank;
  std::mt19937 generator(std::random_device{}());
  std::normal_distribution<double> noise(0, 0.1);
  double regret = 0;
  for (int t = 0; t < rounds; ++t) {
    const linucb::Index i = policy.select(catalogue);
    policy.update(arms.row(i), means[i] + noise(generator));
    regret += best - means[i];
  }
  const std::vector<double> gram = policy.gram();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> axes(
      Eigen::MatrixXd::Map(gram.data(), dim, dim));
  std::cout << "one run: regret " << regret << ", least eigenvalue of V " << axes.eigenvalues()[0]
            << '\n';

  const linucb::Plan plan{{rounds}, /*runs=*/20, /*seed=*/0};
  const linucb::Traces traces = simulate(blank, linucb::LinearBandit(catalogue, theta, 0.1), plan);
  std::cout << "20 runs: mean regret " << Eigen::VectorXd::Map(traces.regret.data(), 20).mean()
            << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
