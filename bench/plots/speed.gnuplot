stats data using 3:5 nooutput
set terminal svg size 760, 130 + 44 * STATS_records
set title "Speed at -O2 against the fastest peer, which is named at each bar"
set xlabel "The peer's time over ours: right of 1x, roughly is faster"
lowest = STATS_min_x < STATS_min_y ? STATS_min_x : STATS_min_y
highest = STATS_max_x > STATS_max_y ? STATS_max_x : STATS_max_y
set logscale x 2
set xrange [(lowest < 1 ? lowest : 1) / 1.2:(highest > 1 ? highest : 1) * 3]
set yrange [STATS_records - 0.5:-0.5]
set format x "%gx"
set ytics scale 0 font ",12"
set grid noytics
set key below horizontal
set style fill solid noborder
set arrow from 1, graph 0 to 1, graph 1 nohead front linecolor "#444444"

# Columns 3 and 5 are the two ratios, and each is followed by its peer.
middle(ratio) = ratio == 3 ? -0.19 : 0.19
plot for [ratio = 3:5:2] data using (1):0:(1):(column(ratio)):($0 + middle(ratio) - 0.17):($0 + middle(ratio) + 0.17) \
    :ytic(strcol(1) . "\n" . strcol(2)) with boxxyerror linetype (ratio == 3 ? 2 : 1) title columnheader(ratio), \
  for [ratio = 3:5:2] data using (column(ratio) > 1 ? column(ratio) : 1):($0 + middle(ratio)) \
    :(sprintf("%.1fx  %s", column(ratio), strcol(ratio + 1))) with labels left offset 0.5, 0.1 font ",11" notitle
