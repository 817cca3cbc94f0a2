// algebra SIDE: multiplies and factorises dense matrices, and solves a sparse system.
#include <cstdio>
#include <string>
#include <vector>

#include <Eigen/Cholesky>
#include <Eigen/IterativeLinearSolvers>
#include <Eigen/LU>

static void dense(int side) {
  Eigen::MatrixXd a = Eigen::MatrixXd::Random(side, side);
  Eigen::MatrixXd gram = a * a.transpose();
  gram.diagonal().array() += side;
  Eigen::VectorXd b = Eigen::VectorXd::Random(side);
  std::printf("%.6g %.6g\n", gram.llt().solve(b).norm(), gram.partialPivLu().solve(b).norm());
}

// Poisson's equation on a square grid.
static void sparse(int side) {
  std::vector<Eigen::Triplet<double>> entries;
  int cells = side * side;
  for (int i = 0; i < cells; i++) {
    entries.emplace_back(i, i, 4.01);
    if (i % side > 0) entries.emplace_back(i, i - 1, -1);
    if (i >= side) entries.emplace_back(i, i - side, -1);
  }
  Eigen::SparseMatrix<double> laplacian(cells, cells);
  laplacian.setFromTriplets(entries.begin(), entries.end());
  Eigen::ConjugateGradient<Eigen::SparseMatrix<double>> solver(laplacian);
  Eigen::VectorXd heat = solver.solve(Eigen::VectorXd::Ones(cells));
  std::printf("%.6g\n", heat.norm());
}

int main(int, char **argv) {
  int side = std::stoi(argv[1]);
  // Otherwise the blocking, and with it the rounding, would follow the processor that Valgrind feigns.
  Eigen::setCpuCacheSizes(32 << 10, 512 << 10, 4 << 20);
  for (int round = 0; round < 4; round++) dense(side + round);
  sparse(side / 2);
}
