function quoted(line) {
  gsub(/['\\]/, "\\\\&", line)
  return "'" line "'"
}

END {
  print "complete -c hindsight -n __fish_use_subcommand -l help -l version"
  for (c = 1; c <= commands; c++) {
    print "complete -c hindsight -n __fish_use_subcommand -f -a " command[c] " -d " quoted(summary[c])
    for (a = 1; a <= arguments[c]; a++) {
      line = "complete -c hindsight -n '__fish_seen_subcommand_from " command[c] "'"
      if (!is_option(c, a)) {
        if (choices(c, a) != "") print line " -n '__fish_is_nth_token 2' -f -a " quoted(choices(c, a))
        continue
      }
      spellings = names[c, a]
      sub(/--/, " -l ", spellings)
      sub(/^-/, " -s ", spellings)
      sub(/,/, "", spellings)
      takes = choices(c, a) != "" ? " -x -a " quoted(choices(c, a)) : value[c, a] != "" ? " -r" : ""
      print line spellings takes " -d " quoted(text[c, a])
    }
  }
}
