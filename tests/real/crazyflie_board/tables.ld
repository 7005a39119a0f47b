SECTIONS {
  .tables : ALIGN(32) {
    first_log = .; KEEP(*(.log.*)) last_log = .;
    . = ALIGN(32);
    first_param = .; KEEP(*(.param.*)) last_param = .;
  }
} INSERT AFTER .data
