stats data using 4:5 nooutput
set terminal svg size 760, 130 + 46 * STATS_records
set title "Speed at -O2 against the fastest peer, which is named at the middle bar"
set xlabel "The peer's time over ours: right of 1x, roughly is faster"
set logscale x 2
set xrange [(STATS_min_x < 1 ? STATS_min_x : 1) / 1.2:STATS_max_y * 2.5]
set yrange [STATS_records - 0.5:-0.5]
set format x "%gx"
set ytics scale 0 font ",12"
set lmargin at screen 0.27
set grid noytics
set key top right
set style fill solid noborder
set arrow from 1, graph 0 to 1, graph 1 nohead front linecolor "#444444"

# Columns 4 to 6 are the ratios.
middle(ratio) = (ratio - 5) * 0.27
array colour[6] = [0, 0, 0, 2, 1, 3]
plot for [ratio = 4:6] data using (1):0:(1):(column(ratio)):($0 + middle(ratio) - 0.12):($0 + middle(ratio) + 0.12) \
    :ytic(strcol(1) . "\n" . strcol(2)) with boxxyerror linetype colour[ratio] title columnheader(ratio), \
  for [ratio = 4:6] data using (column(ratio) < 1 ? 1 : column(ratio)):($0 + middle(ratio)) \
    :(sprintf("%.1fx  %s", column(ratio), ratio == 5 ? strcol(3) : "")) with labels left offset 0.5, 0.1 font ",10" notitle
