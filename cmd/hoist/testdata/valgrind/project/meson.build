project('planted', 'c')
planted = executable('planted', 'planted.c', c_args: ['-w', '-fno-builtin'])
foreach name : ['clean', 'overflow', 'leaks']
  test(name, planted, args: name, timeout: 0)
endforeach
