set title "Error of a default TDigest of a million values"
set xlabel "Quantile"
set ylabel "Root-mean-square rank error, per million"
set logscale y
set xrange [-4.2:4.2]
stretched(q) = log10(q / (1 - q))
set xtics ()
set for [q in "0.0001 0.001 0.01 0.1 0.5 0.9 0.99 0.999 0.9999"] xtics add (q stretched(q + 0))
plot for [input = 2:5] data using (stretched($1)):(1e6 * column(input)) with linespoints \
  linetype input - 1 title columnheader(input)
