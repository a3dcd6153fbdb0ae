set title "False positives of a filter that is filled to its capacity"
set xlabel "Asked-for rate"
set ylabel "Measured rate"
set logscale xy
set xrange [7e-6:0.45]
set yrange [3e-6:0.45]
rates = '("0.001%%" 1e-5, "0.01%%" 1e-4, "0.1%%" 1e-3, "1%%" 1e-2, "10%%" 1e-1)'
set xtics @rates
set ytics @rates
# The three Bloom filters coincide, so their marks are hollow and of different sizes.
array mark[4] = [6, 4, 1, 13]
array size[4] = [1.7, 1.1, 0.7, 0.7]
plot x with lines dashtype 2 linewidth 1 linecolor "#444444" title "measured = asked", \
  for [filter = 1:4] data using 1:filter + 1 with points linetype filter linewidth 1.5 \
    pointtype mark[filter] pointsize size[filter]
