function quoted(line) {
  gsub(/\[|\]|:/, "\\\\&", line)
  gsub(/'/, "'\\''", line)
  return line
}

function action(c, a) {
  if (choices(c, a) != "") return "(" choices(c, a) ")"
  return value[c, a] ~ /FILE|FOLDER|BEFORE/ ? "_files" : " "
}

END {
  print "#compdef hindsight"
  print "local -a commands=("
  for (c = 1; c <= commands; c++) print "  '" command[c] ":" quoted(summary[c]) "'"
  print ")"
  print "if ((CURRENT == 2)) && [[ $PREFIX == -* ]]; then compadd -- --help --version; return; fi"
  print "if ((CURRENT == 2)); then _describe command commands; return; fi"
  print "local dashes=${words[(i)--]}"
  print "if ((dashes < CURRENT)); then shift dashes words; ((CURRENT -= dashes)); _normal; return; fi"
  print "shift words; ((CURRENT--))"
  print "case $words[1] in"
  for (c = 1; c <= commands; c++) {
    print "  " command[c] ") _arguments \\"
    for (a = 1; a <= arguments[c]; a++) {
      if (!is_option(c, a) && choices(c, a) != "") print "    '1:" names[c, a] ":" action(c, a) "' \\"
      count = is_option(c, a) ? split(names[c, a], spellings, ",") : 0
      takes = value[c, a] == "" ? "" : ":" quoted(value[c, a]) ":" action(c, a)
      for (at = 1; at <= count; at++) print "    '" spellings[at] "[" quoted(text[c, a]) "]" takes "' \\"
    }
    print "    '*:file:_files' ;;"
  }
  print "esac"
}
