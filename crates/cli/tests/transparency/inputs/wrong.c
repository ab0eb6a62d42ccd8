int wrong = ;
