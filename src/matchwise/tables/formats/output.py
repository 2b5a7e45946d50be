from matchwise.tables.output import check_output_path, output_columns, refuse_to_overwrite, write_table  # noqa: F401  # FORWARD
